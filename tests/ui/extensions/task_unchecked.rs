use mcp_caps::prelude::*;

#[tool]
fn build(task: &Maybe<Tasks>) {
    task.status("Linking");
}

fn main() {}
