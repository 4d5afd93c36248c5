use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/no_description")]
impl Desk {}

fn main() {}
