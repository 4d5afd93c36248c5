use mcp_caps::prelude::*;

#[tool]
async fn log_in(user: &Elicitation) -> Result<()> {
    user.open("Log in", "https://example.com/login").await?;
    Ok(())
}

fn main() {}
