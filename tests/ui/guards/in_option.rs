use mcp_caps::prelude::*;

#[tool]
fn summarize(_llm: Option<&Sampling>) {}

fn main() {}
