//! Servers in this process, driven through their real transport. Where `MCP_SCHEMA_DIR` names the
//! protocol's JSON Schemas, every message from a server is validated against them.

mod adoption;
mod arguments;
mod asking;
mod callers;
#[cfg(feature = "client")]
mod client;
mod confirming;
mod declaring;
mod details;
mod examples;
mod extensions;
mod faults;
mod features;
mod foreign_errors;
mod forms;
mod framing;
mod hosts;
mod load;
mod manifest;
mod middleware;
mod negotiation;
mod own_methods;
mod properties;
mod representations;
mod results;
mod retries;
mod returning;
mod run_time_tools;
mod sampling;
#[cfg(feature = "skills")]
mod skills;
mod support;
mod tasks;
mod tickets;
mod timeouts;
#[cfg(feature = "http")]
mod transports;
mod uris;
mod written_schemas;
