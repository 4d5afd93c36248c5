use mcp_caps::prelude::*;

#[tool(icon = "logo.png")]
fn draw() {}

fn main() {}
