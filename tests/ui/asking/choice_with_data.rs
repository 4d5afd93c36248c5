use mcp_caps::prelude::*;

#[derive(Choice)]
enum Size {
    Small,
    Other(u32),
}

fn main() {}
