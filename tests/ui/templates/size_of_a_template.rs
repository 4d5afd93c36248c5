use mcp_caps::prelude::*;

#[resource("page://{name}", size = 10)]
fn page(name: String) -> String {
    name
}

fn main() {}
