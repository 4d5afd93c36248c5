//! Read-only views of a call.

use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};

use super::{CallState, Error, Result};
use crate::vocabulary::{Capabilities, Capability, Revision};

/// Who is calling, and what was negotiated. It grants nothing.
pub struct Session(pub(super) Arc<CallState>);

impl Session {
    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.0.origin.revision()
    }

    /// The name that the client gave. Anyone can give any name.
    pub fn client_name(&self) -> Option<&str> {
        self.0.origin.client.info["name"].as_str()
    }

    /// The version that the client gave.
    pub fn client_version(&self) -> Option<&str> {
        self.0.origin.client.info["version"].as_str()
    }

    /// Everything that was negotiated, sub-flags included.
    pub fn capabilities(&self) -> Capabilities {
        self.0.granted()
    }

    /// Whether `capability` was negotiated.
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities().contains(capability)
    }

    /// The `capabilities` object that the client sent, granted or not.
    pub fn declared(&self) -> &Value {
        self.0.origin.negotiation().declared()
    }

    /// The `_meta` of the request that began the call.
    pub fn meta(&self) -> &Map<String, Value> {
        static EMPTY: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);
        self.0.origin.meta.as_deref().unwrap_or(&EMPTY)
    }

    /// The caller of the request that began the call, if there is one.
    pub fn caller(&self) -> Option<&super::Caller> {
        self.0.origin.caller()
    }

    /// The headers and extensions of the HTTP request that began the call. `None` on stdio.
    #[cfg(feature = "http")]
    pub fn http(&self) -> Option<&http::request::Parts> {
        self.0.origin.sender.http.as_deref()
    }
}

/// Lets a plain `fn` notice that its call was cancelled, or a background job that the server is
/// stopping. An async one needs none: it is stopped at its next `.await`.
pub struct Cancellation(pub(super) Arc<CallState>);

impl Cancellation {
    /// Whether the client no longer wants the result, or the call has timed out.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// For use with `?` in a loop.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Cancelled`](super::ErrorKind::Cancelled), once the call is cancelled.
    pub fn check(&self) -> Result<()> {
        match self.is_cancelled() {
            true => Err(Error::cancelled()),
            false => Ok(()),
        }
    }
}
