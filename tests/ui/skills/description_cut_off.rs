use mcp_caps::prelude::*;

struct Desk;

#[server(skills = "tests/ui/skills/folders/description_cut_off")]
impl Desk {}

fn main() {}
