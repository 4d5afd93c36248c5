use mcp_caps::prelude::*;

#[tool]
async fn summarize() -> Result<String> {
    let llm = Sampling::<mcp_caps::Checked> {};
    llm.complete("Summarise this").await
}

fn main() {}
