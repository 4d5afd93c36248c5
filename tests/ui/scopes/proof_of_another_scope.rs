use mcp_caps::{Allowed, prelude::*, scope};

#[scope("read")]
struct Read;

#[scope("write")]
struct Write;

fn erase(_: &Allowed<Write>) {}

#[tool]
fn delete(may: &Allowed<Read>) {
    erase(may);
}

fn main() {}
