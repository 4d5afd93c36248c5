use mcp_caps::{Allowed, prelude::*, scope};

#[scope("write")]
struct Write;

fn erase(_: &Allowed<Write>) {}

#[tool]
fn delete(may: &Maybe<Allowed<Write>>) -> Result<()> {
    erase(may);
    Ok(())
}

fn main() {}
