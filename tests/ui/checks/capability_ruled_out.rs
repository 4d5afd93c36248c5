use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[tool]
    fn delete(_user: &Maybe<Elicitation>) {}
}

const _: () = Notes::MANIFEST.assert_never_uses(mcp_caps::Capability::Elicitation);

fn main() {}
