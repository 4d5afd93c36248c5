//! An MCP client on which using a feature that the server lacks does not compile.
//!
//! Results and questions are rmcp's model types.

// rmcp marks sampling, roots and logging as deprecated. They still work, and servers use them.
#![allow(deprecated)]

mod builder;
mod events;
mod guards;

use std::sync::{Arc, Mutex};

use rmcp::{RoleClient, ServiceError, model::RequestMetaObject, service::RunningService};

pub use builder::ClientBuilder;
use builder::Handlers;
pub use events::Events;
pub use guards::{
    Completions, Logging, PromptListChanges, Prompts, ResourceListChanges, Resources,
    Subscriptions, ToolListChanges, Tools,
};

use crate::{Lock, handler::Level, vocabulary::Revision};

/// What a request to the server gives.
pub type Result<T> = std::result::Result<T, ClientError>;

/// Why a request to the server failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server does not offer this. Nothing was sent.
    #[error("the server has not negotiated {0}")]
    NotNegotiated(&'static str),
    /// The arguments were not a JSON object. Nothing was sent.
    #[error("arguments must be a JSON object")]
    Arguments,
    /// No connection was made.
    #[error("cannot connect: {0}")]
    Connect(Box<dyn std::error::Error + Send + Sync>),
    /// The server sent an error, or the connection failed.
    #[error(transparent)]
    Request(#[from] ServiceError),
}

/// A connection to one server. Each thing that a server may offer is a [`Maybe`](crate::handler::Maybe) guard.
pub struct Client {
    link: Arc<Link>,
    guards: guards::Guards,
}

struct Link {
    service: RunningService<RoleClient, Handlers>,
    revision: Revision,
    advertised: serde_json::Value,
    /// On 2026-07-28, each request asks for its own logs.
    log_level: Mutex<Option<Level>>,
}

impl Link {
    fn meta(&self) -> Option<RequestMetaObject> {
        let level = self.log_level.locked().filter(|_| !self.revision.has_handshake())?;
        Some(
            rmcp::model::object(serde_json::json!({ "io.modelcontextprotocol/logLevel": level }))
                .into(),
        )
    }
}

impl Client {
    /// Starts a client that declares nothing until it is given handlers.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ClientBuilder {
        ClientBuilder::new(name.into(), version.into())
    }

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
        drop(self.guards);
        if let Some(link) = Arc::into_inner(self.link) {
            drop(link.service.cancel().await);
        }
    }
}
