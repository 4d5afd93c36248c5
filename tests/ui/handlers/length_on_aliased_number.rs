use mcp_caps::prelude::*;

type Count = Option<u32>;

#[tool]
fn find(#[arg(max_length = 5)] _limit: Count) {}

fn main() {}
