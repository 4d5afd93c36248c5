use mcp_caps::prelude::*;

#[derive(Form)]
enum Size {
    Small,
    Large,
}

fn main() {}
