use mcp_caps::prelude::*;

#[derive(Form)]
struct Order {
    #[form(max_length = 9)]
    count: u8,
}

fn main() {}
