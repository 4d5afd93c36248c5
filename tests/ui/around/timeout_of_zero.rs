use mcp_caps::prelude::*;

#[tool(timeout_secs = 0)]
fn search() {}

fn main() {}
