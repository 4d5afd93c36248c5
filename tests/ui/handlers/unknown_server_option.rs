use mcp_caps::prelude::*;

struct Notes;

#[server(verison = "1.0.0")]
impl Notes {}

fn main() {}
