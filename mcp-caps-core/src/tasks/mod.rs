//! Tasks: the handler runs on, and the client polls for its questions and its result.

mod driver;
mod guard;
mod record;
mod table;

pub(crate) use table::{NewTask, TaskTable};
