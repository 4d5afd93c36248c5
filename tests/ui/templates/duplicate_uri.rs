use mcp_caps::prelude::*;

struct Notes;

#[server]
impl Notes {
    #[resource("note://all")]
    fn all() {}

    #[resource("note://all")]
    fn every() {}
}

fn main() {}
