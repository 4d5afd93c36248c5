use mcp_caps::prelude::*;

#[derive(Form)]
struct Order {
    #[form(format = "e-mail")]
    contact: String,
}

fn main() {}
