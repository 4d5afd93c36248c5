use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[tool]
    fn delete(_user: &Elicitation) {}
}

const _: () = Notes::MANIFEST.assert_stateless();

fn main() {}
