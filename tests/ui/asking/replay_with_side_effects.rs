use mcp_caps::prelude::*;

#[tool(replay)]
async fn delete(user: &Elicitation) -> Result<()> {
    user.confirm("Delete it?").await
}

fn main() {}
