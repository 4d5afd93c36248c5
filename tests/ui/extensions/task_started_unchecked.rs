use mcp_caps::prelude::*;

#[tool(manual_task)]
async fn build(task: &Maybe<Tasks>) -> Result<()> {
    task.start().await
}

fn main() {}
