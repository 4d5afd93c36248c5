use mcp_caps::prelude::*;

#[tool]
fn search(_words: Vec<&str>) {}

fn main() {}
