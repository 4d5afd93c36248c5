use mcp_caps::{Allowed, prelude::*, scope};

#[scope("read")]
struct Read;

struct Notes;

#[server]
impl Notes {
    #[tool]
    fn show(_: &Allowed<Read>) {}

    #[tool]
    fn export() {}
}

const _: () = Notes::MANIFEST.assert_every_handler_is_scoped();

fn main() {}
