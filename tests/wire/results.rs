//! What a handler returns, and what of its failures the client may see.

use std::{fmt, io, time::Duration};

use mcp_caps::Speaker;
use schemars::JsonSchema;
use serde::Serialize;

use crate::support::*;

#[derive(Serialize, JsonSchema)]
struct Report {
    owner: Option<String>,
    readings: Vec<Option<f64>>,
    extra: Value,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Quota;

impl fmt::Display for Quota {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the quota is used up")
    }
}

impl std::error::Error for Quota {}

#[derive(Serialize, JsonSchema)]
struct Percent {
    #[schemars(range(max = 100))]
    value: u8,
}

fn secret() -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, "/secret/key")
}

struct Results;

#[server(expose(Quota))]
impl Results {
    #[tool]
    fn report() -> Report {
        Report { owner: None, readings: vec![Some(1.5), None], extra: Value::Null }
    }

    #[tool]
    fn list() -> Vec<u8> {
        vec![1, 2]
    }

    #[tool]
    fn not_a_number() -> Vec<Option<f64>> {
        vec![None, Some(f64::NAN)]
    }

    #[tool]
    fn divide(by: f32) -> f32 {
        1.0 / by
    }

    #[tool]
    fn out_of_range() -> Percent {
        Percent { value: 101 }
    }

    #[tool]
    fn media() -> Vec<Content> {
        vec![
            Content::link("file:///a.txt", "a.txt").audience(Speaker::User).priority(0.5),
            Content::audio([1, 2, 3], "audio/wav"),
            Content::image([4], "image/png"),
            Content::embedded_bytes("file:///b", "application/zip", [5]),
        ]
    }

    #[tool]
    fn wrapped() -> Reply<Report> {
        Reply::new(Self::report()).with("More").meta("com.example/cost", 3)
    }

    #[tool]
    fn fail(how: &str) -> Result<()> {
        match how {
            "message" => bail!("no such {}", "note"),
            "text" => Err("plain words")?,
            "io" => Err(secret())?,
            "context" => Err(secret()).context("cannot save"),
            "foreign" => Ok("/secret/key".parse::<std::net::IpAddr>().map(drop)?),
            "exposed" => Err(Quota)?,
            _ => panic!("/secret/key"),
        }
    }

    #[tool]
    async fn fail_async() {
        panic!("/secret/key")
    }

    #[tool]
    fn fail_with_text() -> Result<u8, String> {
        Err("a serialisable error".into())
    }

    #[tool]
    fn fail_with_type() -> Result<u8, Quota> {
        Err(Quota)
    }

    #[tool]
    fn fail_nested() -> Result<Result<u8, String>> {
        Ok(Err("an inner error".into()))
    }

    #[prompt]
    fn dialogue() -> Vec<Message> {
        vec![Message::user("Hi"), Message::assistant(Content::link("file:///a.txt", "a.txt"))]
    }

    #[prompt]
    fn broken() -> io::Result<String> {
        Err(secret())
    }

    #[resource("data://bytes", cache_secs = 60, cache_public, audience = "user", priority = 0.5)]
    fn bytes() -> Vec<u8> {
        vec![0, 255]
    }

    #[resource("data://report")]
    fn report_resource() -> Reply<Report> {
        Reply::new(Self::report()).cache_for(Duration::from_secs(2))
    }

    #[resource("data://missing/{how}")]
    fn missing(how: &str) -> Result<Option<String>> {
        if how == "none" { Ok(None) } else { Err(io::Error::from(io::ErrorKind::NotFound))? }
    }
}

#[test]
fn structured_output_and_its_schema_agree_or_are_both_absent() {
    for revision in Revision::ALL {
        let mut client = connect(Results, revision, &[]);
        for (tool, from) in [("report", R3), ("wrapped", R3), ("list", R3)] {
            let listed = client.tools().into_iter().find(|it| it["name"] == tool).unwrap();
            let response = client.call(tool, json!({}));
            let (schema, output) =
                (listed.get("outputSchema"), response.result().get("structuredContent"));
            assert_eq!((schema.is_some(), output.is_some()), (revision >= from, revision >= from));
            let as_text: Value =
                serde_json::from_str(response.text().lines().next().unwrap()).unwrap();
            if let Some((schema, output)) = schema.zip(output) {
                assert!(jsonschema::is_valid(schema, output), "{schema} {output}");
                assert_eq!(as_text, *output.get("result").unwrap_or(output));
                assert!(
                    !schema.to_string().contains("true") && !schema.to_string().contains("double"),
                    "{schema}"
                );
            }
        }
    }
}

#[test]
fn output_that_breaks_its_schema_or_json_is_a_failure() {
    let mut client = connect(Results, R5, &[]);
    assert_fails_with(&client.call("out_of_range", json!({})), "does not fit its own schema");
    assert_fails_with(&client.call("not_a_number", json!({})), "the result holds NaN");
    assert_fails_with(&client.call("divide", json!({ "by": 0 })), "the result holds inf");
    assert_fails_with(&client.call("divide", json!({ "by": 1e39 })), "expected at most");
    assert_eq!(client.call("divide", json!({ "by": 10 })).text(), "0.1");
}

#[test]
fn content_is_converted_down() {
    let kinds = |revision| {
        let response = connect(Results, revision, &[]).call("media", json!({}));
        response.result()["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["type"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(kinds(R1), ["text", "resource", "image", "resource"]);
    assert_eq!(kinds(R2), ["text", "audio", "image", "resource"]);
    assert_eq!(kinds(R3), ["resource_link", "audio", "image", "resource"]);

    let mut client = connect(Results, R1, &[]);
    let content = client.call("media", json!({})).result()["content"].clone();
    assert_eq!(
        content[0],
        json!({ "type": "text", "text": "a.txt: file:///a.txt", "annotations": { "audience": ["user"], "priority": 0.5 } })
    );
    assert_eq!(content[1]["resource"]["blob"], "AQID");
    let dialogue = client.prompt("dialogue", json!({}));
    assert_eq!(
        (dialogue.text().as_str(), &dialogue.result()["messages"][1]["role"]),
        ("Hi\na.txt: file:///a.txt", &json!("assistant"))
    );
}

#[test]
fn a_reply_adds_content_and_meta() {
    let result = connect(Results, R5, &[]).call("wrapped", json!({})).result().clone();
    assert_eq!(
        (&result["content"][1]["text"], &result["_meta"]["com.example/cost"]),
        (&json!("More"), &json!(3))
    );
    assert!(result["_meta"]["io.modelcontextprotocol/serverInfo"].is_object());
}

#[test]
fn an_error_is_a_failure_with_only_the_chosen_words() {
    for revision in Revision::ALL {
        let mut client = connect(Results, revision, &[]);
        for (how, expected) in [
            ("message", "no such note"),
            ("text", "plain words"),
            ("io", "`fail` failed: permission denied"),
            ("context", "cannot save: permission denied"),
            ("foreign", "`fail` failed"),
            ("exposed", "the quota is used up"),
        ] {
            let response = client.call("fail", json!({ "how": how }));
            assert_eq!(
                (response.failure().unwrap().as_str(), &response.result()["isError"]),
                (expected, &json!(true))
            );
        }
        assert_fails_with(&client.call("fail_with_text", json!({})), "a serialisable error");
        assert_fails_with(&client.call("fail_with_type", json!({})), "the quota is used up");
        assert_fails_with(&client.call("fail_nested", json!({})), "an inner error");
        assert_eq!(
            *client.prompt("broken", json!({})).error(),
            json!({ "code": -32603, "message": "`broken` failed: permission denied" })
        );
    }
}

#[test]
fn a_panic_fails_its_call_alone_and_says_nothing() {
    let mut client = connect(Results, R4, &[]);
    assert_eq!(
        *client.call("fail", json!({ "how": "panic" })).error(),
        json!({ "code": -32603, "message": "`fail` failed" })
    );
    assert_eq!(
        *client.call("fail_async", json!({})).error(),
        json!({ "code": -32603, "message": "`fail_async` failed" })
    );
    assert!(client.call("report", json!({})).is_ok());
}

#[test]
fn a_resource_is_text_json_or_bytes_with_its_hints() {
    let mut client = connect(Results, R5, &[]);
    let bytes = client.read("data://bytes").result().clone();
    assert_eq!(
        bytes["contents"],
        json!([{ "uri": "data://bytes", "mimeType": "application/octet-stream", "blob": "AP8=" }])
    );
    assert_eq!((&bytes["ttlMs"], &bytes["cacheScope"]), (&json!(60_000), &json!("public")));
    let report = client.read("data://report").result().clone();
    assert_eq!(
        (&report["contents"][0]["mimeType"], &report["ttlMs"], &report["cacheScope"]),
        (&json!("application/json"), &json!(2000), &json!("private"))
    );
    let listed = client.request("resources/list", json!({})).result()["resources"][0].clone();
    assert_eq!(listed["annotations"], json!({ "audience": ["user"], "priority": 0.5 }));

    let mut client = connect(Results, R4, &[]);
    assert_eq!(client.read("data://bytes").result().get("ttlMs"), None);
    assert_eq!(
        [client.read("data://missing/none"), client.read("data://missing/io")]
            .map(|it| it.error_code()),
        [Some(-32002); 2]
    );
}
