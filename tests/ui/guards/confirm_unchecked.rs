use mcp_caps::prelude::*;

#[tool]
async fn delete(user: &Maybe<Elicitation>) -> Result<()> {
    user.confirm("Delete it?").await
}

fn main() {}
