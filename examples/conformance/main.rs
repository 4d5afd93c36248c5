//! The fixtures of the official conformance suite, written with the public macros alone.
//!
//! `cargo run --all-features --example conformance -- --http 127.0.0.1:3000`

mod questions;
mod tasks;

use std::time::Duration;

use mcp_caps::{prelude::*, serde_json::Value, tokio::time::sleep};

/// A red pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";
/// No samples, at 8 kHz.
const WAV: &[u8] =
    b"RIFF$\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0@\x1f\0\0@\x1f\0\0\x01\0\x08\0data\0\0\0\0";
const PAUSE: Duration = Duration::from_millis(50);

struct Fixtures;

fn main() -> std::process::ExitCode {
    mcp_caps::run(Fixtures)
}

/// Fixtures for the conformance suite.
#[server(
    name = "mcp-caps-conformance",
    include(questions::Questions, tasks::Jobs),
    skills = "examples/skills"
)]
impl Fixtures {
    /// Returns text.
    #[tool]
    fn test_simple_text() -> &'static str {
        "This is a simple text response for testing."
    }

    /// Takes long enough to be given a stream that can be resumed.
    #[tool]
    async fn test_reconnection() -> &'static str {
        mcp_caps::tokio::time::sleep(std::time::Duration::from_millis(400)).await;
        "Answered on a stream."
    }

    /// Returns an image.
    #[tool]
    fn test_image_content() -> Content {
        Content::image(PNG, "image/png")
    }

    /// Returns audio.
    #[tool]
    fn test_audio_content() -> Content {
        Content::audio(WAV, "audio/wav")
    }

    /// Returns an embedded resource.
    #[tool]
    fn test_embedded_resource() -> Content {
        Content::embedded_text(
            "test://embedded-resource",
            "text/plain",
            "This is an embedded resource content.",
        )
    }

    /// Returns several kinds of content.
    #[tool]
    fn test_multiple_content_types() -> Vec<Content> {
        vec![
            Content::text("Multiple content types test:"),
            Content::image(PNG, "image/png"),
            Content::embedded_text(
                "test://mixed-content-resource",
                "application/json",
                r#"{"test":"data","value":123}"#,
            ),
        ]
    }

    /// Fails.
    #[tool]
    fn test_error_handling() -> Result<()> {
        bail!("This tool intentionally returns an error for testing")
    }

    /// Logs three messages.
    #[tool]
    async fn test_tool_with_logging(log: &Log) -> &'static str {
        for message in
            ["Tool execution started", "Tool processing data", "Tool execution completed"]
        {
            log.info(message);
            sleep(PAUSE).await;
        }
        "Logged."
    }

    /// Logs one message.
    #[tool]
    fn test_logging_tool(log: &Log) -> &'static str {
        log.info("Only a client that asked sees this.");
        "Logged."
    }

    /// Reports progress.
    #[tool]
    async fn test_tool_with_progress(progress: &Progress) -> &'static str {
        for done in [0, 50, 100] {
            progress.report(done, 100);
            sleep(PAUSE).await;
        }
        "Done."
    }

    /// Announces a change to the tools.
    #[tool]
    fn test_trigger_tool_change(tools: &ToolsChanged) {
        tools.notify();
    }

    /// Announces a change to the prompts.
    #[tool]
    fn test_trigger_prompt_change(prompts: &PromptsChanged) {
        prompts.notify();
    }

    /// Announces a change to the watched resource.
    #[tool]
    fn test_trigger_resource_update(updates: &ResourceUpdates) {
        updates.notify("test://watched-resource");
    }

    /// Takes an argument that a header mirrors.
    #[tool]
    fn test_custom_header(#[arg(header = "Region")] region: String) -> String {
        region
    }

    /// Tool with JSON Schema 2020-12 features
    #[tool(schema = contact_schema())]
    fn json_schema_2020_12_tool(#[arg(flatten)] contact: Value) -> String {
        contact.to_string()
    }

    /// Fixed text.
    #[resource("test://static-text", mime = "text/plain")]
    fn static_text() -> &'static str {
        "This is the content of the static text resource."
    }

    /// Fixed bytes.
    #[resource("test://static-binary", mime = "image/png")]
    fn static_binary() -> Vec<u8> {
        PNG.to_vec()
    }

    /// A resource to subscribe to.
    #[resource("test://watched-resource")]
    fn watched() -> &'static str {
        "Watched."
    }

    /// Data by id.
    #[resource("test://template/{id}/data")]
    fn data(id: &str) -> Value {
        json!({ "id": id, "templateTest": true, "data": format!("Data for ID: {id}") })
    }

    /// A prompt with no arguments.
    #[prompt]
    fn test_simple_prompt() -> &'static str {
        "This is a simple prompt for testing."
    }

    /// A prompt with arguments.
    #[prompt]
    fn test_prompt_with_arguments(
        /// First test argument
        #[arg(complete = places)]
        arg1: &str,
        /// Second test argument
        arg2: &str,
    ) -> String {
        format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
    }

    /// A prompt with a resource.
    #[prompt]
    fn test_prompt_with_embedded_resource(
        #[arg(name = "resourceUri")] uri: String,
    ) -> Vec<Message> {
        vec![
            Message::user(Content::embedded_text(
                uri,
                "text/plain",
                "Embedded resource content for testing.",
            )),
            Message::user("Please process the embedded resource above."),
        ]
    }

    /// A prompt with an image.
    #[prompt]
    fn test_prompt_with_image() -> Vec<Message> {
        vec![
            Message::user(Content::image(PNG, "image/png")),
            Message::user("Please analyze the image above."),
        ]
    }
}

fn places(typed: &str) -> Vec<&'static str> {
    ["paris", "park", "party"].into_iter().filter(|place| place.starts_with(typed)).collect()
}

fn contact_schema() -> Value {
    let text = json!({ "type": "string" });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": { "address": { "$anchor": "addressDef", "type": "object", "properties": { "street": text, "city": text } } },
        "properties": {
            "name": text,
            "address": { "$ref": "#/$defs/address" },
            "contactMethod": { "type": "string", "enum": ["phone", "email"] },
            "phone": text,
            "email": text,
        },
        "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
        "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    })
}
