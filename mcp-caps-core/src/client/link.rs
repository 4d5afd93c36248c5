use std::sync::Mutex;

use rmcp::{RoleClient, model::RequestMetaObject, service::RunningService};

use super::handlers::Handlers;
use crate::{Lock, handler::Level, vocabulary::Revision};

/// The connection that a client and its guards share.
pub(super) struct Link {
    pub(super) service: RunningService<RoleClient, Handlers>,
    pub(super) revision: Revision,
    pub(super) advertised: serde_json::Value,
    /// On 2026-07-28, each request asks for its own logs.
    pub(super) log_level: Mutex<Option<Level>>,
}

impl Link {
    pub(super) fn meta(&self) -> Option<RequestMetaObject> {
        let level = self.log_level.locked().filter(|_| !self.revision.has_handshake())?;
        Some(
            rmcp::model::object(serde_json::json!({ "io.modelcontextprotocol/logLevel": level }))
                .into(),
        )
    }
}
