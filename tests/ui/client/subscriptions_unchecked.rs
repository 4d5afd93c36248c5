use mcp_caps::prelude::*;

async fn watch(client: &mcp_caps::client::Client) -> Result<()> {
    client.resources().require()?;
    client.subscriptions().watch("note://todo").await?;
    Ok(())
}

fn main() {}
