use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(pattern = r"(?i)^a\-b$")] _code: String) {}

fn main() {}
