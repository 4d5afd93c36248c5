use mcp_caps::prelude::*;

#[tool]
fn search(_text: Query) {}

fn main() {}
