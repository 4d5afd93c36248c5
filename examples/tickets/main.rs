//! A ticket tracker for many users, on SQLite. It has no code for authentication:
//!
//! ```sh
//! cargo run --example tickets --all-features -- --http 3000 --oauth-issuer https://login.example
//! ```
//!
//! `TICKETS_DB` names the database, and `TICKETS_REPORTS` a file like `reports.json`. On stdio,
//! whoever starts it is its one user. With `MCP_CAPS_REDIS_URL` and `MCP_CAPS_STATE_KEY`, an `export`
//! that runs as a task survives a restart.

mod desk;
mod reports;
mod store;

use std::{env::var_os, process::ExitCode, time::Duration};

use mcp_caps::{
    Caller, Result, Scope, Server,
    middleware::{Call, Next, Outcome, from_fn, rate_limit},
};

async fn audit(call: Call, next: Next) -> Result<Outcome> {
    let what = format!("{:?} {} {}", call.caller().map(Caller::id), call.kind(), call.name());
    let outcome = next.run(call).await;
    eprintln!("audit: {what}: {:?}", outcome.as_ref().map(drop).map_err(mcp_caps::Error::kind));
    outcome
}

fn main() -> Result<ExitCode> {
    let store = store::Store::open(var_os("TICKETS_DB").unwrap_or("tickets.db".into()))?;
    let usual = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tickets/reports.json");
    let reports = reports::Reports::from(var_os("TICKETS_REPORTS").unwrap_or(usual.into()))?;
    let server = Server::new(desk::Desk { store, reports })
        .local_caller(Caller::new("local").with_scopes([store::Write::NAME]))
        .layer(rate_limit(120, Duration::from_mins(1)))
        .layer(from_fn(audit));
    Ok(mcp_caps::run(server))
}
