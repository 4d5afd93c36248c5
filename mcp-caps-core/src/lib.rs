//! The run-time half of mcp-caps. Depend on `mcp-caps`, which re-exports what is public here.
//!
//! Each module depends only on those above it in this list: [`vocabulary`], [`manifest`],
//! [`handler`], [`asking`], [`serving`], [`front`].

pub mod asking;
pub mod front;
pub mod handler;
mod limits;
pub mod manifest;
mod schema;
pub mod serving;
pub mod vocabulary;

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
