//! Tasks whose records are in Redis. The replica that runs one has a working copy in its own table.

mod keeper;
mod orphans;
mod requests;
mod store;
mod stored;

pub(crate) use orphans::Orphan;
pub(crate) use store::SharedTasks;
pub(crate) use stored::Restart;
