use mcp_caps::prelude::*;

struct Address;

#[derive(Form)]
struct Order {
    address: Address,
}

fn main() {}
