//! Transports. Each frames bytes, says who is calling, and carries what goes out.

#[cfg(feature = "http")]
pub mod http;
mod signals;
pub(crate) mod stdio;
