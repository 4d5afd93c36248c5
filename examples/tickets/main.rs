//! A ticket tracker for many users, on SQLite. It has no code for authentication:
//!
//! ```sh
//! cargo run --example tickets --features oauth -- --http 3000 --oauth-issuer https://login.example
//! ```
//!
//! `TICKETS_DB` names the database. On stdio, whoever starts it is its one user.

mod desk;
mod store;

use std::{env, process::ExitCode};

use mcp_caps::{Caller, Scope, Server};

fn main() -> Result<ExitCode, rusqlite::Error> {
    let store = store::Store::open(env::var_os("TICKETS_DB").unwrap_or("tickets.db".into()))?;
    let local = Caller::new("local").with_scopes([store::Write::NAME]);
    Ok(mcp_caps::run(Server::new(desk::Desk { store }).local_caller(local)))
}
