use mcp_caps::prelude::*;

fn names(_: &Sampling) -> Vec<String> {
    Vec::new()
}

#[resource("note://{name}", list = names)]
fn note(name: String) -> String {
    name
}

fn main() {}
