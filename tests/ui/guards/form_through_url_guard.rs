use mcp_caps::prelude::*;

#[derive(Form)]
struct Login {
    name: String,
}

#[tool]
async fn log_in(user: &UrlElicitation) -> Result<String> {
    Ok(user.form::<Login>("Who are you?").await?.name)
}

fn main() {}
