use mcp_caps::prelude::*;

#[tool]
fn greet(caller: &Maybe<mcp_caps::Caller>) -> bool {
    caller.check().is_some()
}

fn main() {}
