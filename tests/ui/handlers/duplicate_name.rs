use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[tool]
    fn delete() {}

    #[tool(name = "delete")]
    fn remove() {}
}

fn main() {}
