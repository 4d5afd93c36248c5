//! Front ends: the command line, the test kit and the client.

mod cli;
pub mod testing;

pub use cli::run;
