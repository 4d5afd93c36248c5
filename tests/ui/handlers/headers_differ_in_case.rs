use mcp_caps::prelude::*;

#[tool]
fn find(#[arg(header = "Id")] _user: String, #[arg(header = "ID")] _team: String) {}

fn main() {}
