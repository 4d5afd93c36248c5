use mcp_caps::prelude::*;

struct Order {
    count: u8,
}

#[tool]
async fn order(user: &Elicitation) -> Result<u8> {
    Ok(user.form::<Order>("How many?").await?.count)
}

fn main() {}
