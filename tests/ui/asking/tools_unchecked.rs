use mcp_caps::prelude::*;

#[tool]
async fn research(llm: &Sampling, tools: &Maybe<SamplingTools>) -> Result<String> {
    let look_up = mcp_caps::ModelTool::new("look_up", "", |_: serde_json::Value| async { Ok(1) });
    llm.complete("Find out").tool(tools, look_up).await
}

fn main() {}
