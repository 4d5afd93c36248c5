use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(header = "Ratio")] _ratio: f64) {}

fn main() {}
