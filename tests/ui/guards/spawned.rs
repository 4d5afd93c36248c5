use mcp_caps::prelude::*;

#[tool]
async fn summarize(llm: &Sampling) -> Result<String> {
    tokio::spawn(async move { llm.complete("Summarise this").await }).await?
}

fn main() {}
