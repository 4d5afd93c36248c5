use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/no_frontmatter")]
impl Desk {}

fn main() {}
