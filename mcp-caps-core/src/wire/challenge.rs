//! The error that asks for a token, or for one with more scopes.

use std::fmt;

use rmcp::ErrorData;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The `data` of that error. HTTP reads it back, for its status and `WWW-Authenticate`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Challenge {
    pub(crate) required_scopes: Vec<String>,
    #[serde(rename = "authenticated")]
    pub(crate) is_authenticated: bool,
}

impl Challenge {
    pub(crate) fn within(error: &ErrorData) -> Option<Self> {
        Self::deserialize(error.data.as_ref()?).ok()
    }
}

impl From<Challenge> for ErrorData {
    fn from(challenge: Challenge) -> Self {
        Self::invalid_request(challenge.to_string(), Some(json!(challenge)))
    }
}

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this needs a caller")?;
        if !self.required_scopes.is_empty() {
            write!(f, " with `{}`", self.required_scopes.join("` and `"))?;
        }
        f.write_str(match self.is_authenticated {
            true => ", which this one was not granted",
            false => {
                ", and there is none: on HTTP, log in to a server that has `--oauth-issuer` or \
                middleware that supplies a `Caller`; on stdio, the server needs `Server::local_caller`"
            }
        })
    }
}
