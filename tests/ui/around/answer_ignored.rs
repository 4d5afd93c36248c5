use mcp_caps::prelude::*;

#[tool]
async fn delete(user: &Elicitation) -> Result<()> {
    user.confirm("Sure?").await;
    Ok(())
}

fn main() {}
