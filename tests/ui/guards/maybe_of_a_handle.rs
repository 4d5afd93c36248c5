use mcp_caps::prelude::*;

#[tool]
fn index(progress: &Maybe<Progress>) {
    progress.report(1, 2);
}

fn main() {}
