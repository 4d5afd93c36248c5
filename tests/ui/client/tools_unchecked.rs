use mcp_caps::prelude::*;

async fn call(client: &mcp_caps::client::Client) -> Result<()> {
    client.tools().call("list", json!({})).await?;
    Ok(())
}

fn main() {}
