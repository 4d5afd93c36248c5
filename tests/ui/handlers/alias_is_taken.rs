use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(alias = "name")] _title: String, _name: String) {}

fn main() {}
