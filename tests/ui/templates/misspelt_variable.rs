use mcp_caps::prelude::*;

#[resource("note://{nmae}")]
fn note(name: String) -> String {
    name
}

fn main() {}
