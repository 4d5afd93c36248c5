use mcp_caps::prelude::*;

struct Notes;

#[tool(name = "delete")]
fn remove() {}

#[server(include(remove))]
impl Notes {
    #[tool]
    fn delete() {}
}

fn main() {}
