use mcp_caps::prelude::*;

pub const HOME: &str = "page://home";

#[resource(HOME, mime = "text/html")]
fn home() {}

fn main() {}
