//! Asking the client's model.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use mcp_caps::{Include, ModelTool};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
struct Sum {
    a: i32,
    b: i32,
}

#[derive(Default)]
struct Asker {
    sums: AtomicUsize,
}

#[server]
impl Asker {
    #[tool]
    async fn everything(llm: &Sampling, context: &SamplingContext) -> Result<String> {
        let asking = llm
            .chat([Message::user("Hi"), Message::assistant("Hello")])
            .image([1], "image/png")
            .audio([2], "audio/wav");
        let asking = asking.system("Be brief").max_tokens(7).temperature(0.5).stop_at("END");
        let answer = asking
            .prefer_model("small")
            .speed_priority(1.0)
            .include_context(context, Include::ThisServer)
            .detailed()
            .await?;
        Ok(format!("{} {:?} {:?}", answer.model, answer.stop_reason, answer.content[0].as_text()))
    }

    #[tool(read_only, replay)]
    async fn calculate(&self, llm: &Sampling, tools: &SamplingTools) -> Result<String> {
        let add = ModelTool::new("add", "Adds two numbers.", |Sum { a, b }| async move {
            self.sums.fetch_add(1, SeqCst);
            Ok(a + b)
        });
        llm.complete("Add").tool(tools, add).max_tool_rounds(2).await
    }

    #[tool]
    async fn typed(llm: &Sampling) -> Result<i32> {
        let Sum { a, b } = llm.complete("Two numbers").json().await?;
        Ok(a + b)
    }
}

const ALL: &[Capability] = &[Capability::SamplingTools, Capability::SamplingContext];

#[test]
fn every_option_reaches_the_client() {
    for revision in [R2, R3, R4, R5] {
        let mut client = connect(Asker::default(), revision, ALL);
        assert_eq!(
            client.answer(Answer::text("Ok")).call("everything", json!({})).text(),
            r#"scripted Some("endTurn") Some("Ok")"#
        );
        let mut params = client.questions()[0]["params"].clone();
        params.as_object_mut().unwrap().remove("_meta");
        let expected = json!({
            "messages": [
                { "role": "user", "content": { "type": "text", "text": "Hi" } },
                { "role": "assistant", "content": { "type": "text", "text": "Hello" } },
                { "role": "user", "content": { "type": "image", "data": "AQ==", "mimeType": "image/png" } },
                { "role": "user", "content": { "type": "audio", "data": "Ag==", "mimeType": "audio/wav" } },
            ],
            "systemPrompt": "Be brief",
            "maxTokens": 7,
            "temperature": 0.5,
            "stopSequences": ["END"],
            "modelPreferences": { "hints": [{ "name": "small" }], "speedPriority": 1.0 },
            "includeContext": "thisServer",
        });
        assert_eq!(params, expected);
    }
    assert_fails_with(
        &connect(Asker::default(), R1, ALL).call("everything", json!({})),
        "cannot carry audio",
    );
}

#[test]
fn the_models_tool_calls_are_run_once_and_answered() {
    for revision in [R4, R5] {
        let asker = Arc::new(Asker::default());
        let mut client = connect(Server::shared(asker.clone()), revision, ALL);
        client
            .answer(Answer::tool_use("add", &json!({ "a": 1, "b": "2" })))
            .answer(Answer::tool_use("add", &json!({ "a": 1 })));
        assert_eq!(client.answer(Answer::text("3")).call("calculate", json!({})).text(), "3");

        let last = &client.questions()[2]["params"];
        assert_eq!(
            last["messages"][2]["content"],
            json!([{ "type": "tool_result", "toolUseId": "add", "content": [{ "type": "text", "text": "3" }] }])
        );
        assert_eq!(last["messages"][4]["content"][0]["isError"], true);
        assert_eq!((&last["toolChoice"], asker.sums.load(SeqCst)), (&json!({ "mode": "none" }), 1));
    }
}

#[test]
fn a_model_that_never_stops_using_tools_fails() {
    let mut client = connect(Asker::default(), R4, ALL);
    for _ in 0..3 {
        client.answer(Answer::tool_use("add", &json!({ "a": 1, "b": 2 })));
    }
    assert_fails_with(&client.call("calculate", json!({})), "still used tools after 2 rounds");
}

#[test]
fn a_typed_answer_is_read_as_models_write_it() {
    let mut client = connect(Asker::default(), R4, ALL);
    for text in [
        r#"{"a":1,"b":2}"#,
        "```json\n{\"a\": 1, \"b\": \"2\"}\n```",
        r#"Here it is: {"a":1,"b":2}. Enjoy!"#,
    ] {
        assert_eq!(client.answer(Answer::text(text)).call("typed", json!({})).text(), "3");
    }
    assert!(
        client.questions()[0]["params"]["systemPrompt"]
            .as_str()
            .unwrap()
            .contains(r#""required":["a","b"]"#)
    );
    assert_fails_with(
        &client.answer(Answer::text("No.")).call("typed", json!({})),
        "malformed: it is not JSON",
    );
    assert_fails_with(
        &client.answer(Answer::text(r#"{"a":1}"#)).call("typed", json!({})),
        "`b`: missing",
    );
}
