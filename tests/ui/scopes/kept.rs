use mcp_caps::{Allowed, prelude::*, scope};

#[scope("write")]
struct Write;

fn keep(_: Option<&'static Allowed<Write>>) {}

#[tool]
fn delete(may: &Maybe<Allowed<Write>>) {
    keep(may.check());
}

fn main() {}
