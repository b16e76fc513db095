//! A server with a bug, to show what mcp-caliper says of one.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use tokio::io::{AsyncRead, AsyncWrite};

const NOTES: [(&str, Option<&str>); 2] = [("n-4711", Some("Ada")), ("n-4712", None)];

#[derive(Clone)]
struct Faulty;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    note_id: String,
}

#[tool_router]
impl Faulty {
    /// Lists the notes.
    #[tool(annotations(read_only_hint = true))]
    fn list_notes(&self) -> String {
        NOTES.map(|(id, _)| format!("Note id: {id}\n")).concat()
    }

    /// Says who wrote a note.
    #[tool(annotations(read_only_hint = true))]
    fn get_author(&self, Parameters(Lookup { note_id }): Parameters<Lookup>) -> Result<String, String> {
        let (_, author) = NOTES.iter().find(|(id, _)| *id == note_id).ok_or("no such note")?;
        Ok(author.expect("every note has an author").into())
    }
}

#[tool_handler(name = "faulty", version = "1.0.0")]
impl ServerHandler for Faulty {}

/// Serves one client over a byte stream, until it leaves.
pub async fn serve(stream: impl AsyncRead + AsyncWrite + Send + 'static) {
    if let Ok(service) = Faulty.serve(stream).await {
        _ = service.waiting().await;
    }
}
