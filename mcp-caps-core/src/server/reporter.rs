//! A failure, in the words and with the code that the client gets.

use serde_json::json;

use crate::{
    handler::{Error, ErrorKind},
    manifest::Section,
    vocabulary::{Refusal, Revision},
    wire::{ErrorCode, ErrorData},
};

/// The handler that failed, and the server that says which errors it exposes.
#[derive(Clone, Copy)]
pub(super) struct Reporter<'a> {
    pub(super) name: &'a str,
    pub(super) section: &'a Section,
}

impl Reporter<'_> {
    /// The error for anything but a tool, which reports most failures as results.
    pub(super) fn rpc_error(self, error: &Error, revision: Revision) -> ErrorData {
        let message = self.public_text(error);
        let usual = match (error.refusal(), error.kind()) {
            (Some(refusal), _) if !revision.has_handshake() => missing_capability(message, refusal),
            (_, ErrorKind::NotNegotiated | ErrorKind::NotAllowed) => {
                ErrorData::invalid_request(message, None)
            }
            (_, ErrorKind::InvalidArguments | ErrorKind::NotFound) => {
                ErrorData::invalid_params(message, None)
            }
            _ => ErrorData::internal_error(message, None),
        };
        ErrorData::new(
            error.code().map_or(usual.code, ErrorCode),
            usual.message,
            error.data().cloned().or(usual.data),
        )
    }

    pub(super) fn public_text(self, error: &Error) -> String {
        if error.has_source() {
            tracing::warn!(handler = self.name, %error, "a handler failed");
        }
        error.public_text(self.name, |source| {
            self.section.manifest.exposed.iter().any(|is| is(source))
        })
    }
}

pub(super) fn missing_capability(message: String, refusal: &Refusal) -> ErrorData {
    let data = json!({ "requiredCapabilities": refusal.required_capabilities() });
    ErrorData::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, message, Some(data))
}
