use mcp_caps::prelude::*;

#[background]
async fn watch(_it: &Roots) {}

fn main() {}
