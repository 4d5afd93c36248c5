//! The guarded client, for the client scenarios of the official conformance suite.
//!
//! `conformance client --command target/debug/examples/conformance-client --scenario tools_call`

use std::{env, error::Error};

use mcp_caps::{Revision, client::Client};
use rmcp::{model::SkillResources, transport::StreamableHttpClientTransport};
use serde_json::{Value, json};

type Outcome = Result<(), Box<dyn Error>>;

#[tokio::main]
async fn main() -> Outcome {
    let url = env::args().next_back().ok_or("give the server's URL")?;
    let scenario = env::var("MCP_CONFORMANCE_SCENARIO")?;
    let revision =
        env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").ok().and_then(|it| Revision::from_date(&it));
    let builder = Client::builder("mcp-caps-conformance", "1.0.0")
        .on_form(|_, _| async { Some(json!({})) })
        .on_roots(|| async { Vec::new() });
    let builder = revision.into_iter().fold(builder, |builder, it| builder.revision(it));
    let client = builder.connect(StreamableHttpClientTransport::from_uri(url)).await?;
    let outcome = match scenario.strip_prefix("sep-2640-client-") {
        Some(check) => use_skills(&client, check != "no-prefetch").await,
        None => use_all_else(&client).await,
    };
    client.close().await;
    outcome
}

async fn use_skills(client: &Client, loads: bool) -> Outcome {
    let skills = client.skills().require()?;
    for skill in skills.list().await?.iter().filter(|_| loads) {
        let SkillResources::Files(files) = &skill.resources else { continue };
        if let Err(error) = skills.read(skill, &skill.uri).await {
            eprintln!("{error}");
            continue;
        }
        for file in files {
            skills.read(skill, &file.uri).await?;
        }
    }
    Ok(())
}

/// Makes the calls that the scenario gives, or else one of each tool.
async fn use_all_else(client: &Client) -> Outcome {
    let context: Value =
        serde_json::from_str(&env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;
    if let Some(tools) = client.tools().check() {
        let listed = tools.list().await?;
        let arguments = |tool: &str| match tool {
            "add_numbers" => json!({ "a": 2, "b": 3 }),
            echo if echo.contains("echo") && echo.contains("schema") => {
                json!({ "schema": listed[0].input_schema })
            }
            _ => json!({}),
        };
        let usual = || {
            listed
                .iter()
                .map(|it| json!({ "name": it.name, "arguments": arguments(&it.name) }))
                .collect()
        };
        for call in context["toolCalls"].as_array().cloned().unwrap_or_else(usual) {
            drop(
                tools
                    .call(call["name"].as_str().unwrap_or_default(), call["arguments"].clone())
                    .await
                    .inspect_err(|it| eprintln!("{it}")),
            );
        }
    }
    if let Some(resources) = client.resources().check() {
        for resource in resources.list().await? {
            resources.read(resource.uri).await?;
        }
    }
    if let Some(prompts) = client.prompts().check() {
        for prompt in prompts.list().await? {
            prompts.get(prompt.name, json!({})).await?;
        }
    }
    Ok(())
}
