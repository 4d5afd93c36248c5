use mcp_caps::{ToolSpec, prelude::*};

fn reports() -> Vec<ToolSpec> {
    Vec::new()
}

#[tool(list = reports, schema = json!({}))]
fn report() {}

fn main() {}
