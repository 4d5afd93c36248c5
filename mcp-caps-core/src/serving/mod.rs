//! Serving: from a request to a handler and back, on stdio, on HTTP or inside an rmcp server.

mod adopt;
mod catalog;
mod complete;
mod connection;
mod engine;
mod envelope;
#[cfg(feature = "http")]
mod http;
mod identify;
mod invoke;
mod lane;
mod listen;
mod lists;
mod outline;
mod overflow;
mod placement;
mod results;
mod routes;
mod server;
mod signals;
mod stdio;
mod unchecked;

#[cfg(feature = "client")]
pub(crate) use engine::protocol_version;
#[cfg(feature = "http")]
pub use http::{HttpOptions, HttpService};
pub use server::{ServeError, Server};
pub use unchecked::{RouterSource, erase_router};
