//! The run-time half of mcp-caps. Depend on `mcp-caps`, which re-exports what is public here.
//!
//! The manual's page on architecture lists the modules in the order of their dependencies.

mod adoption;
pub mod asking;
pub mod cli;
#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "redis")]
mod cluster;
mod digest;
pub mod handler;
mod limits;
pub mod manifest;
pub mod middleware;
#[cfg(feature = "oauth")]
mod oauth;
mod quota;
pub mod rmcp_bridge;
mod scheduler;
mod schema;
mod seal;
pub mod server;
mod shutdown;
mod tasks;
mod telemetry;
pub mod testing;
pub mod transport;
mod uri;
pub mod vocabulary;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use limits::Limits;
#[doc(hidden)]
pub use {rmcp, schemars, serde, serde_json, tokio, url};

/// Each type of task costs every clean build its own copy of tokio's machinery, so we have one.
fn spawn(task: impl Future<Output = ()> + Send + 'static) -> tokio::task::JoinHandle<()> {
    tokio::spawn(futures::FutureExt::boxed(task))
}

/// No user code runs while one of our locks is held, so a poisoned one still guards sound data.
trait Lock<T> {
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Lock<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
