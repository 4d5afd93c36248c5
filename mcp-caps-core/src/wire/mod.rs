//! JSON-RPC as it stands on the wire: the one decoder, and the writing of what goes out.

mod challenge;
mod decode;
mod errors;
mod id;
mod json;
mod outgoing;
mod params;
mod scan;

pub(crate) use challenge::Challenge;
pub(crate) use decode::{Frame, Message, Request, decode, refuse_too_large};
pub(crate) use errors::{invalid_params, not_served, over_limit, shut_down};
pub(crate) use id::Id;
pub(crate) use json::{JsonObject, json_text};
pub(crate) use outgoing::{Outgoing, Outlet};
pub(crate) use params::{Members, Params, Text, meta};
pub(crate) use rmcp::{ErrorData, model::ErrorCode};
pub(crate) use scan::Scan;
