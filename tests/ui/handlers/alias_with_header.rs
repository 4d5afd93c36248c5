use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(alias = "zone", header = "Region")] _region: String) {}

fn main() {}
