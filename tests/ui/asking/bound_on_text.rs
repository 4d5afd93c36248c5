use mcp_caps::prelude::*;

#[derive(Form)]
struct Order {
    #[form(min = 1)]
    name: String,
}

fn main() {}
