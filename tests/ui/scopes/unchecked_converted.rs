use mcp_caps::{Allowed, prelude::*, scope};

#[scope("read")]
struct Read;

#[scope("write", implies(Read))]
struct Write;

#[tool]
fn show(may: &Maybe<Allowed<Write>>) -> Result<()> {
    let _: &Allowed<Read> = may.implied();
    Ok(())
}

fn main() {}
