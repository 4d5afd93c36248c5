//! Testing a server with no process and no socket.
//!
//! Everything here blocks, so a plain `#[test]` will do, and panics where a test should fail.

mod answer;
mod client;
mod ends;
#[cfg(feature = "http")]
mod http;
mod matrix;
mod response;
mod server;
mod streams;
mod wire;

use std::path::Path;

pub use answer::Answer;
pub(crate) use client::Attendant;
pub use client::TestClient;
pub use matrix::{every_negotiation, every_negotiation_with};
pub use response::Response;
pub use server::TestServer;
pub use wire::Wire;

use crate::{manifest::SavedManifest, server::Server};

/// Keeps a committed manifest current. With `MCP_CAPS_UPDATE=1` it writes the file.
///
/// # Panics
///
/// If the file is missing or out of date. The message lists the changes.
#[track_caller]
pub fn assert_manifest_current(server: impl Into<Server>, path: impl AsRef<Path>) {
    let (current, path) =
        (server.into().manifest().expect("the server is wrongly declared"), path.as_ref());
    if std::env::var_os("MCP_CAPS_UPDATE").is_some_and(|it| it == "1") {
        return std::fs::write(path, current.to_json())
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    }
    let saved = std::fs::read_to_string(path).map_err(|it| it.to_string());
    let problem =
        match saved.and_then(|text| SavedManifest::from_json(&text).map_err(|it| it.to_string())) {
            Ok(saved) if saved == current => return,
            Ok(saved) if saved.version != current.version => {
                format!("It is of version {}.\n{}", saved.version, current.changes_since(&saved))
            }
            Ok(saved) => current.changes_since(&saved).to_string(),
            Err(error) => error + "\n",
        };
    panic!(
        "{} is not current:\n{problem}Run the test with MCP_CAPS_UPDATE=1 to write it.",
        path.display()
    );
}
