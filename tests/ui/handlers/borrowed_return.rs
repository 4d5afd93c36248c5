use mcp_caps::prelude::*;

struct Notes(String);

#[server]
impl Notes {
    #[tool]
    fn title(&self) -> &str {
        &self.0
    }
}

fn main() {}
