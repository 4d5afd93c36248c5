//! Code that runs around each call. See [`Server::layer`](crate::server::Server::layer).

mod from_fn;
mod next;
mod outcome;
#[cfg(feature = "rate-limit")]
mod rate_limit;

pub use from_fn::{FromFn, FromFnLayer, from_fn};
pub use next::Next;
pub use outcome::Outcome;
#[cfg(feature = "rate-limit")]
pub use rate_limit::rate_limit;

pub use crate::handler::{Call, CallKind};
