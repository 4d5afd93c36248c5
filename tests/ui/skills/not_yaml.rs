use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/not_yaml")]
impl Desk {}

fn main() {}
