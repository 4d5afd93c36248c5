use mcp_caps::prelude::*;

struct Counter;

#[server]
impl Counter {
    #[tool]
    fn count(&mut self) {}
}

fn main() {}
