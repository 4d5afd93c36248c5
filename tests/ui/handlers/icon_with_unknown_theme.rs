use mcp_caps::prelude::*;

#[tool(icon("https://example.com/a.png", theme = "night"))]
fn draw() {}

fn main() {}
