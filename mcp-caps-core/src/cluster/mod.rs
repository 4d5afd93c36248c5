//! What replicas have in common: a Redis, the records in it, and messages to each other.

mod envelope;
mod link;
mod requests;
mod supervisor;

pub(crate) use link::{Link, NOTHING, Topic, millis, outage, scripts};
pub(crate) use requests::Requests;
pub(crate) use supervisor::{Event, supervise};
