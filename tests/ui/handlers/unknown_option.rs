use mcp_caps::prelude::*;

#[tool(readonly)]
fn list() {}

fn main() {}
