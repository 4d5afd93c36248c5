use mcp_caps::prelude::*;

#[tool(confirm = "Drop {log}?")]
fn drop_table(_log: &Log) {}

fn main() {}
