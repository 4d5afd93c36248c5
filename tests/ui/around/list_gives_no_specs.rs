use mcp_caps::{ToolSpec, prelude::*};

fn reports() -> Vec<String> {
    Vec::new()
}

#[tool(list = reports)]
fn report(_tool: &ToolSpec) {}

fn main() {}
