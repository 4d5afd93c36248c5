use mcp_caps::prelude::*;

#[tool(confirm = "Drop {table?")]
fn drop_table(_table: &str) {}

fn main() {}
