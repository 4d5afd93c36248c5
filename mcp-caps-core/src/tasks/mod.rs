//! Tasks: the handler runs on, and the client polls for its questions and its result.

mod driver;
mod guard;
mod record;
#[cfg(feature = "redis")]
mod shared;
mod table;
mod watchers;

#[cfg(feature = "redis")]
pub(crate) use shared::{Orphan, Restart, SharedTasks};
pub(crate) use table::{NewTask, Reading, TaskTable};
