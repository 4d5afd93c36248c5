use mcp_caps::prelude::*;

#[tool]
async fn recall(llm: &Sampling, context: &Maybe<SamplingContext>) -> Result<String> {
    llm.complete("Recall").include_context(context, mcp_caps::Include::ThisServer).await
}

fn main() {}
