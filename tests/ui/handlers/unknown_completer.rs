use mcp_caps::prelude::*;

#[prompt]
fn greet(#[arg(complete = people)] name: String) -> String {
    name
}

fn main() {}
