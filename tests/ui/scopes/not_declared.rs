use mcp_caps::{Allowed, prelude::*};

struct Write;

#[tool]
fn delete(_: &Allowed<Write>) {}

fn main() {}
