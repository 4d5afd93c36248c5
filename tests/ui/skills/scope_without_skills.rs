use mcp_caps::prelude::*;

#[mcp_caps::scope("read")]
struct Read;

struct Desk;

#[server(skills_scope = Read)]
impl Desk {}

fn main() {}
