use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/misnamed_file")]
impl Desk {}

fn main() {}
