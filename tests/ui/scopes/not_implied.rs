use mcp_caps::{Allowed, prelude::*, scope};

#[scope("read")]
struct Read;

#[scope("write")]
struct Write;

fn load(_: &Allowed<Read>) {}

#[tool]
fn show(may: &Allowed<Write>) {
    load(may.implied());
}

fn main() {}
