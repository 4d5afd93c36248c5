use mcp_caps::prelude::*;

#[method("tools/delete")]
fn delete() {}

fn main() {}
