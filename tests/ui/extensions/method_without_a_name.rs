use mcp_caps::prelude::*;

#[method]
fn search() {}

fn main() {}
