use mcp_caps::prelude::*;

struct Oops;

struct Notes;

#[server(expose(Oops))]
impl Notes {}

fn main() {}
