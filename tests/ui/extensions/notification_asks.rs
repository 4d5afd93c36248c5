use mcp_caps::prelude::*;

#[notification("com.example/seen")]
async fn seen(user: &Elicitation) -> Result<()> {
    user.confirm("Sure?").await
}

fn main() {}
