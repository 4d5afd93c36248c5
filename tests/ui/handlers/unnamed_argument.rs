use mcp_caps::prelude::*;

#[tool]
fn search(_: String) {}

fn main() {}
