use mcp_caps::prelude::*;

#[tool]
async fn summarize(llm: &Maybe<Sampling>) -> Result<String> {
    llm.complete("Summarise this").await
}

fn main() {}
