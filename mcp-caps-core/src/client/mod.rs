//! An MCP client on which using a feature that the server lacks does not compile.
//!
//! Results and questions are rmcp's model types.

// rmcp marks sampling, roots and logging as deprecated. They still work, and servers use them.
#![allow(deprecated)]

mod builder;
mod connection;
mod error;
mod events;
mod guards;
mod handlers;
mod link;
#[cfg(feature = "skills")]
mod skills;

pub use builder::ClientBuilder;
pub use error::{ClientError, Result};
pub use events::Events;
pub use guards::{
    Client, Completions, Logging, PromptListChanges, Prompts, ResourceListChanges, Resources,
    Skills, Subscriptions, ToolListChanges, Tools,
};
