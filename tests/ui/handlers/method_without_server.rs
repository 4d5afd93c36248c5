use mcp_caps::prelude::*;

struct Notes;

impl Notes {
    #[tool]
    fn list(&self) {}
}

fn main() {}
