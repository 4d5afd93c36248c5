use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[tool(destructve)]
    fn delete(&self) {}

    #[tool]
    fn add(&mut self) {}

    #[tool]
    fn summarize(&self, _llm: Sampling) {}
}

fn main() {}
