use mcp_caps::prelude::*;

#[tool]
fn pay(_invoices: Vec<Invoice>) {}

fn main() {}
