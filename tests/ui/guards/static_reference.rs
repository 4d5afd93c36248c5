use mcp_caps::prelude::*;

#[tool]
fn summarize(_llm: &'static Sampling) {}

fn main() {}
