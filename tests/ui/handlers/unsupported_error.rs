use mcp_caps::prelude::*;

#[tool]
fn search() -> Result<String, ()> {
    Ok(String::new())
}

fn main() {}
