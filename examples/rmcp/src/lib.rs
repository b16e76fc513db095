//! A small notebook, served over MCP by `rmcp`.

pub mod driver;
pub mod faulty;
pub mod shelves;

use std::sync::Arc;

use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

const NOTES: [&str; 3] = ["Buy tea", "Water the ferns", "Return the library books"];

#[derive(Clone)]
pub struct Notes;

#[derive(Deserialize, schemars::JsonSchema)]
struct Search {
    /// Text that a note must contain.
    query: String,
}

#[derive(Serialize, schemars::JsonSchema)]
struct Found {
    notes: Vec<String>,
}

#[tool_router]
impl Notes {
    /// Finds the notes that contain some text.
    #[tool(annotations(read_only_hint = true))]
    fn search(&self, Parameters(Search { query }): Parameters<Search>) -> Json<Found> {
        let notes = NOTES.iter().filter(|note| note.contains(&query));
        Json(Found { notes: notes.map(ToString::to_string).collect() })
    }
}

#[tool_handler(name = "notes", version = "1.0.0")]
impl ServerHandler for Notes {}

/// Serves one client over a byte stream, until it leaves.
pub async fn serve(stream: impl AsyncRead + AsyncWrite + Send + 'static) {
    if let Ok(service) = Notes.serve(stream).await {
        _ = service.waiting().await;
    }
}

/// Serves Streamable HTTP at `/mcp`.
pub fn router() -> axum::Router {
    let sessions = Arc::new(LocalSessionManager::default());
    // By default rmcp serves any Origin, which fails `http.origin-validated`.
    let config = StreamableHttpServerConfig::default().with_allowed_origins(["http://localhost:*"]);
    let service = StreamableHttpService::new(|| Ok(Notes), sessions, config);
    axum::Router::new().nest_service("/mcp", service)
}
