use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(pattern = "^a")] _names: Vec<String>) {}

fn main() {}
