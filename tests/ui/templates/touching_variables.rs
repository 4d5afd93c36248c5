use mcp_caps::prelude::*;

#[resource("note://{folder}{name}")]
fn note(folder: String, name: String) -> String {
    folder + &name
}

fn main() {}
