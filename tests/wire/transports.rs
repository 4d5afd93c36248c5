//! stdio and HTTP give the same answers.

use std::{process::Command, sync::Arc};

use mcp_caps::testing::Wire;
use proptest::{collection::vec, prelude::Strategy, sample::select};

use crate::{
    arguments::Echo,
    asking::{EVERYTHING, Steps},
    properties::for_all,
    support::*,
};

const STATELESS: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

#[test]
fn every_other_test_passes_over_http() {
    let mut suite = Command::new(std::env::current_exe().unwrap());
    let output = suite.args(["--skip", "transports::"]).env(OVER_HTTP, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("faults::"), "{report}");
}

/// What each transport answers to `line`, which must be the same.
#[track_caller]
fn answers(revision: Revision, line: &str) -> Vec<Value> {
    let [stdio, http] = [Wire::new(Echo), Wire::over_http(Echo)].map(|mut wire| {
        if revision.has_handshake() {
            let params = initialize(revision.as_str(), json!({}));
            wire.send(
                &json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }),
            );
            wire.receive();
        }
        wire.send_bytes(format!("{line}\n"));
        wire.close();
        std::iter::from_fn(|| wire.receive()).collect::<Vec<_>>()
    });
    assert_eq!(stdio, http, "{revision} {line}");
    stdio
}

#[test]
fn json_that_parsers_read_differently_has_one_answer() {
    for (method, params, code) in [
        ("tools/call", r#"{"name":"anything","arguments":{"value":"\ud800"},META}"#, Some(-32602)),
        ("tools/call", r#"{"name":"anything","arguments":{"value":1e400},META}"#, Some(-32602)),
        ("tools/call", r#"{"name":"anything","arguments":{"value":1,"value":2},META}"#, None),
        ("tools/call", r#"{"name":"nothing","name":"anything",META}"#, Some(-32602)),
        ("tools/call", r#"{"name":"nothing","arguments":{},"arguments":{},META}"#, Some(-32602)),
        ("tools/call", r#"["nothing"]"#, Some(-32602)),
        ("tools/list", r#"{"cursor":1,META}"#, Some(-32602)),
        ("tools/list", r#"{"cursor":null,META}"#, None),
    ] {
        let params = params.replace("META", STATELESS);
        let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        for revision in [R4, R5] {
            let [reply] = &answers(revision, &line)[..] else { panic!("not one reply to {line}") };
            assert_eq!(
                (&reply["id"], reply["error"]["code"].as_i64()),
                (&json!(1), code),
                "{line}"
            );
        }
    }
}

#[test]
fn a_malformed_answer_is_no_yes() {
    for answer in [
        r#""result":{"action":{"accept":null},"content":{"confirm":true}}"#,
        r#""result":{"action":"accept","content":{"confirm":true}},"error":"no""#,
        r#""result":{"action":"decline"},"result":{"action":"accept","content":{"confirm":true}}"#,
        r#""result":{"action":"accept","content":{"confirm":true,"note":"\ud800"}}"#,
        r#""error":{"message":5}"#,
        r#""result":null"#,
    ] {
        let [stdio, http] = [Wire::new, Wire::over_http].map(|wire: fn(Server) -> Wire| {
            let steps = Arc::new(Steps::default());
            let mut raw = Raw::on(wire(Server::shared(steps.clone())), R4, EVERYTHING).opened();
            raw.call(1, "kept", json!({ "scenario": "confirm" }));
            let id = &raw.next()["id"];
            raw.wire.send_bytes(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{answer}}}\n"));
            let reply = raw.next();
            assert_eq!((&reply["result"]["isError"], steps.count("after")), (&json!(true), 0));
            reply
        });
        assert_eq!(stdio, http, "{answer}");
    }
}

/// The text of an object: `usual` members, each of which may be lost or odd, and some `more`.
fn object(
    usual: Vec<(&'static str, proptest::strategy::BoxedStrategy<String>)>,
    more: &'static [&'static str],
) -> impl Strategy<Value = String> {
    const ODD: &[&str] = &[
        "null",
        "true",
        "7",
        "-1.5",
        "1e400",
        "18446744073709551616",
        r#""""#,
        r#""2.0""#,
        r#""é""#,
        r#""\ud800""#,
        "[]",
        "[1]",
        "{}",
        r#"{"a":1,"a":2}"#,
        "{",
    ];
    let member = |(name, value): (&'static str, proptest::strategy::BoxedStrategy<String>)| {
        (0..12, value, select(ODD)).prop_map(move |(luck, value, odd)| match luck {
            0 => None,
            1 => Some(format!(r#""{name}":{odd}"#)),
            _ => Some(format!(r#""{name}":{value}"#)),
        })
    };
    let extra = (0..4, select(more), select(ODD))
        .prop_map(|(luck, name, odd)| (luck == 0).then(|| format!(r#""{name}":{odd}"#)));
    (usual.into_iter().map(member).collect::<Vec<_>>(), extra)
        .prop_map(|(usual, extra)| usual.into_iter().flatten().chain(extra).collect::<Vec<_>>())
        .prop_shuffle()
        .prop_map(|members| format!("{{{}}}", members.join(",")))
}

fn one_of(texts: &'static [&'static str]) -> proptest::strategy::BoxedStrategy<String> {
    select(texts).prop_map(Into::into).boxed()
}

fn messages() -> impl Strategy<Value = String> {
    let meta = object(
        vec![
            ("io.modelcontextprotocol/clientCapabilities", one_of(&["{}", r#"{"roots":true}"#])),
            ("progressToken", one_of(&["1"])),
        ],
        &["io.modelcontextprotocol/clientInfo", "io.modelcontextprotocol/logLevel"],
    );
    // A version that is no ASCII could not stand in its header.
    let version = select(&[r#""2026-07-28""#, r#""2026-07-28""#, r#""2025-11-25""#, r#""9""#, "1"]);
    let meta = (meta, version).prop_map(|(meta, version)| {
        meta.replacen(
            "{\"",
            &format!(r#"{{"io.modelcontextprotocol/protocolVersion":{version},""#),
            1,
        )
    });
    let params = object(
        vec![
            ("name", one_of(&[r#""anything""#, r#""nothing""#, r#""unknown""#])),
            ("arguments", object(vec![("value", one_of(&["1"]))], &["value", "other"]).boxed()),
            ("_meta", meta.boxed()),
        ],
        &[
            "name",
            "arguments",
            "_meta",
            "cursor",
            "requestState",
            "inputResponses",
            "protocolVersion",
        ],
    );
    let methods = &[
        r#""tools/call""#,
        r#""tools\/call""#,
        r#""tools/call""#,
        r#""tools/list""#,
        r#""ping""#,
        r#""initialize""#,
        r#""server/discover""#,
        r#""prompts/get""#,
        r#""tasks/get""#,
        r#""notifications/cancelled""#,
        r#""unknown""#,
    ];
    object(
        vec![
            ("jsonrpc", one_of(&[r#""2.0""#])),
            ("id", one_of(&["1", r#""a""#])),
            ("method", one_of(methods)),
            ("params", params.boxed()),
        ],
        &["id", "method", "params", "result", "error"],
    )
}

#[test]
fn any_message_gets_the_same_answer() {
    let mut codes = std::collections::BTreeSet::new();
    let lines = (0..8, vec(messages(), 1..3)).prop_map(|(luck, mut messages)| match luck {
        0 => format!("[{}]", messages.join(",")),
        _ => messages.remove(0),
    });
    for_all(600, (select(&[R2, R4, R5, R5]), lines), |(revision, line)| {
        codes.extend(answers(revision, &line).iter().map(|it| it["error"]["code"].as_i64()));
    });
    assert!(codes.into_iter().eq([None, Some(-32602), Some(-32601), Some(-32600), Some(-32022)]));
}
