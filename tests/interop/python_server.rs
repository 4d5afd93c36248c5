//! Our client against the official Python SDK. `.ci/run` installs that and runs this.

use std::{error::Error, process::Command};

use mcp_caps::{Revision, client::Client};
use serde_json::json;

#[tokio::test]
async fn our_client_calls_a_python_server_in_both_eras() -> Result<(), Box<dyn Error>> {
    for revision in [Revision::V2025_06_18, Revision::V2025_11_25, Revision::V2026_07_28] {
        let mut python = Command::new("python3");
        python.arg("tests/interop/python_server.py");
        let builder = Client::builder("interop", "0")
            .revision(revision)
            .on_form(|_, _| async { Some(json!({ "name": "Ada" })) });
        let client = builder.spawn(python).await?;
        assert_eq!(client.revision(), revision);
        assert!(client.completions().check().is_none());

        let greeting =
            client.tools().require()?.call("greet", json!({ "greeting": "Hello" })).await?;
        assert_eq!(json!(greeting.content)[0]["text"], "Hello, Ada");
        let page = client.resources().require()?.read("page://one").await?;
        assert_eq!(json!(page.contents)[0]["text"], "Page one");
        let prompt = client.prompts().require()?.get("review", json!({ "topic": "this" })).await?;
        assert_eq!(json!(prompt.messages)[0]["content"]["text"], "Review this");
        client.close().await;
    }
    Ok(())
}
