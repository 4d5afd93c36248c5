use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[tool]
    fn delete(_user: &Elicitation) {}
}

const _: () = Notes::MANIFEST.assert_runs_on(&mcp_caps::clients::CLAUDE_DESKTOP);

fn main() {}
