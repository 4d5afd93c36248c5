use mcp_caps::{Caller, prelude::*};

#[tool]
fn whoami(_caller: Caller) {}

fn main() {}
