use mcp_caps::prelude::*;

#[resource]
fn notes() {}

fn main() {}
