use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/name_differs")]
impl Desk {}

fn main() {}
