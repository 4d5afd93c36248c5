//! Front ends: the command line, the test kit and the client.

mod cli;
#[cfg(feature = "client")]
pub mod client;
pub mod testing;

pub use cli::run;
