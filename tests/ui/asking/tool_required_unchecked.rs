use mcp_caps::prelude::*;

#[tool]
async fn look(llm: &Sampling, tools: &Maybe<SamplingTools>) -> Result<String> {
    llm.complete("Look").require_tool(tools).await
}

fn main() {}
