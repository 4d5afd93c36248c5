use mcp_caps::prelude::*;

#[tool(confirm = "Drop {tabel}?")]
fn drop_table(_table: &str) {}

fn main() {}
