//! A server with a bug that chance would not find, to show what coverage guidance adds.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::{ServerHandler, ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

#[derive(Clone, Default)]
struct Shelves {
    /// The title of each note, by id.
    notes: Arc<Mutex<HashMap<String, String>>>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct NewNote {
    title: String,
}

#[derive(Serialize, schemars::JsonSchema)]
struct Created {
    id: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Move {
    note_id: String,
    shelf: u32,
    row: u32,
}

#[tool_router]
impl Shelves {
    /// Creates a note.
    #[tool]
    fn create_note(&self, Parameters(NewNote { title }): Parameters<NewNote>) -> Json<Created> {
        let mut notes = self.notes.lock().expect("no panic while locked");
        let id = format!("note-{}", 90_210 + notes.len());
        notes.insert(id.clone(), title);
        Json(Created { id })
    }

    /// Moves a note to a row of a shelf.
    #[tool]
    fn move_note(
        &self,
        Parameters(Move { note_id, shelf, row }): Parameters<Move>,
    ) -> Result<String, String> {
        let title = self.notes.lock().expect("no panic while locked").get(&note_id).cloned();
        let title = title.ok_or("no such note")?;
        if shelf != 4711 {
            return Ok(format!("{title} is on shelf {shelf}"));
        }
        assert!(row != 1_000_003, "the archive has no such row");
        Ok(format!("{title} is in row {row} of the archive"))
    }
}

#[tool_handler(name = "shelves", version = "1.0.0")]
impl ServerHandler for Shelves {}

/// Serves one client over a byte stream, until it leaves.
pub async fn serve(stream: impl AsyncRead + AsyncWrite + Send + 'static) {
    if let Ok(service) = Shelves::default().serve(stream).await {
        _ = service.waiting().await;
    }
}
