use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(min = 1)] _name: &str) {}

fn main() {}
