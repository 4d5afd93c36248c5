//! From a decoded message to its reply. Nothing here knows a transport.

mod around;
mod batch;
mod catalog;
mod complete;
mod connection;
mod dispatch;
mod engine;
mod entry;
mod family;
mod handlers;
mod hooks;
mod identify;
mod in_flight;
mod invoke;
mod jobs;
mod lifecycle;
mod listen;
mod listing;
mod lists;
mod mounted;
mod own_methods;
mod reporter;
mod request;
mod results;
mod run_time_tools;
mod settings;
#[cfg(feature = "skills")]
mod skill_index;
#[cfg(feature = "skills")]
mod skills;
mod stages;
mod subscribers;
#[cfg(feature = "redis")]
mod takeover;
mod tasks;

pub(crate) use connection::Connection;
pub(crate) use engine::Engine;
pub(crate) use identify::{handshake_client, origin};
pub(crate) use invoke::Input;
pub use settings::{ServeError, Server};
#[cfg(feature = "http")]
pub(crate) use {batch::no_batches, identify::unsupported_revision, lifecycle::is_handshake};
