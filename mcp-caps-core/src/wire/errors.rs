//! Errors that more than one method gives.

use rmcp::{ErrorData, model::ErrorCode};

use crate::schema::excerpt;

pub(crate) fn invalid_params(problem: impl ToString) -> ErrorData {
    ErrorData::invalid_params(format!("invalid params: {}", excerpt(&problem.to_string())), None)
}

/// A method of a capability that is not advertised does not exist.
pub(crate) fn not_served(what: &str) -> ErrorData {
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("this server has no {what}"), None)
}

pub(crate) fn over_limit(limit: usize, what: &str) -> ErrorData {
    let message = format!("the server is at its limit of {limit} {what}: try again later");
    ErrorData::internal_error(message, None)
}

pub(crate) fn shut_down() -> ErrorData {
    ErrorData::internal_error("the server shut down before the call ended", None)
}
