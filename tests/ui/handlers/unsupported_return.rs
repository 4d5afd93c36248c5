use mcp_caps::prelude::*;

struct Found;

#[tool]
async fn search() -> Result<Found> {
    Ok(Found)
}

fn main() {}
