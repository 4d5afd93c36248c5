use mcp_caps::prelude::*;

#[tool(icon("https://example.com/a.png", sizes = "48"))]
fn draw() {}

fn main() {}
