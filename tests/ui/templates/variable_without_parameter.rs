use mcp_caps::prelude::*;

#[resource("note://{name}")]
fn note() -> String {
    String::new()
}

fn main() {}
