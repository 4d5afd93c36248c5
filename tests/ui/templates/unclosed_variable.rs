use mcp_caps::prelude::*;

#[resource("note://{name")]
fn note(name: String) -> String {
    name
}

fn main() {}
