use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[tool]
    fn delete(_user: &Sampling) {}
}

const _: () = Notes::MANIFEST.assert_requires_nothing_deprecated();

fn main() {}
