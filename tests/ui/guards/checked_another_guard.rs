use mcp_caps::prelude::*;

#[tool]
async fn summarize(llm: &Maybe<Sampling>, roots: &Maybe<Roots>) -> Result<String> {
    roots.require()?;
    llm.complete("Summarise this").await
}

fn main() {}
