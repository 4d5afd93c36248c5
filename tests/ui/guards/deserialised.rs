use mcp_caps::prelude::*;

#[tool]
async fn summarize() -> Result<String> {
    let llm = serde_json::from_str::<Sampling>("{}")?;
    llm.complete("Summarise this").await
}

fn main() {}
