use mcp_caps::prelude::*;

#[tool]
async fn summarize(llm: &Sampling) -> Result<String> {
    let copy = llm.clone();
    copy.complete("Summarise this").await
}

fn main() {}
