use mcp_caps::prelude::*;

#[mcp_caps::scope("read")]
struct Read;

#[tool]
fn look(may: &Maybe<Read>) -> bool {
    may.check().is_some()
}

fn main() {}
