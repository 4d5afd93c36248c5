//! An rmcp `ToolRouter` mounted in our server, and our values as rmcp's types.

mod mounted;
mod peers;
mod translate;

pub(crate) use mounted::{MountedTool, MountedTools};
pub use mounted::{RouterSource, erase_router};
pub(crate) use peers::Peers;
#[cfg(feature = "client")]
pub(crate) use translate::protocol_version;
pub(crate) use translate::request_meta;
