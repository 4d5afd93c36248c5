use mcp_caps::prelude::*;

async fn shorten(llm: &Sampling) -> Result<String> {
    llm.complete("Shorter, please").await
}

#[tool]
async fn summarize(llm: &Maybe<Sampling>) -> Result<String> {
    shorten(llm).await
}

fn main() {}
