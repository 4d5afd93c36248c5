use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(pattern = "[a-z")] _code: String) {}

fn main() {}
