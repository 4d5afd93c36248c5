use mcp_caps::prelude::*;

#[resource("note://all")]
fn notes(folder: String) -> String {
    folder
}

fn main() {}
