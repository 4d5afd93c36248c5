use mcp_caps::prelude::*;

#[prompt]
fn review(#[arg(complete = branches)] branch: String) -> String {
    branch
}

fn branches(_typed: u32) -> Vec<String> {
    Vec::new()
}

fn main() {}
