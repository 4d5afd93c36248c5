use mcp_caps::{Allowed, prelude::*, scope};

#[scope("write")]
struct Write;

#[tool]
fn delete(may: &Allowed<Write>) {
    let _copy = may.clone();
}

fn main() {}
