use mcp_caps::{Allowed, prelude::*, scope};

#[scope("write")]
struct Write;

#[tool]
fn delete() {
    let _may = Allowed::<Write> {};
}

fn main() {}
