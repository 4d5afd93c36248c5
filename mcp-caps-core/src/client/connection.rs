//! What a client can do whatever the server offers.

use std::sync::Arc;

use super::Client;
use crate::vocabulary::Revision;

impl Client {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.link.revision
    }

    /// The `capabilities` object that the server sent.
    pub fn advertised(&self) -> &serde_json::Value {
        &self.link.advertised
    }

    /// The server's instructions for a model.
    pub fn instructions(&self) -> Option<String> {
        self.link.service.peer_info()?.instructions.clone()
    }

    /// Closes the connection, and waits for a spawned server to end.
    pub async fn close(self) {
        let link = self.link.clone();
        drop(self);
        if let Some(link) = Arc::into_inner(link) {
            drop(link.service.cancel().await);
        }
    }
}
