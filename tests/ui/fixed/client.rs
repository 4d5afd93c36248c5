mod tools_unchecked {
    use mcp_caps::prelude::*;

    async fn call(client: &mcp_caps::client::Client) -> Result<()> {
        client.tools().require()?.call("list", json!({})).await?;
        Ok(())
    }
}

mod subscriptions_unchecked {
    use mcp_caps::prelude::*;

    async fn watch(client: &mcp_caps::client::Client) -> Result<()> {
        client.resources().require()?;
        client.subscriptions().require()?.watch("note://todo").await?;
        Ok(())
    }
}
