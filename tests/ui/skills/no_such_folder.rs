use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/no_such_folder")]
impl Desk {}

fn main() {}
