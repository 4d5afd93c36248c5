use mcp_caps::prelude::*;

#[tool]
fn summarize(_llm: Sampling) {}

fn main() {}
