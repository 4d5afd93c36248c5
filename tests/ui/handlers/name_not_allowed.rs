use mcp_caps::prelude::*;

#[tool(name = "delete note")]
fn delete() {}

fn main() {}
