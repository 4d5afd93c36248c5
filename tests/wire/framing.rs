//! Lines as they really arrive, and messages past a limit.

use mcp_caps::Limits;

use crate::{arguments::Echo, support::*};

fn ping(id: u32) -> String {
    json!({ "jsonrpc": "2.0", "id": id, "method": "ping" }).to_string()
}

fn ids(messages: &[Value]) -> Vec<u64> {
    let mut ids: Vec<u64> = messages.iter().map(|it| it["id"].as_u64().unwrap()).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn what_is_not_json_rpc_gets_no_reply_and_the_connection_goes_on() {
    let raw = Raw::open(Echo, R4, &[]);
    raw.wire.send_bytes(format!("\u{feff}{}\r\n\n  \r\nhello\n{{\"id\":9,\n42\n", ping(1)));
    raw.wire.send_bytes(*b"\xff\xfe{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"ping\"}\n");
    raw.wire.send(&json!({ "jsonrpc": "2.0", "id": 9, "result": { "never": "asked" } }));
    raw.wire.send(&json!({ "jsonrpc": "2.0", "id": null, "method": "notifications/initialized" }));
    let split = ping(2) + "\n";
    raw.wire.send_bytes(&split[..9]);
    raw.wire.send_bytes(&split[9..]);
    raw.wire.send_bytes(ping(3));
    assert_eq!(ids(&raw.finish()), [1, 2, 3]);
}

#[test]
fn a_call_means_the_same_however_its_json_is_spelled() {
    let raw = Raw::open(Echo, R4, &[]);
    let repeats = r#""value":"earlier","#.repeat(40);
    for line in [
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"anything","arguments":{"value":7}}}"#,
        r#"{ "params": { "arguments": { "value": 7 }, "name": "anything" }, "id": 1, "method": "tools/call", "jsonrpc": "2.0" }"#,
        r#"{"jsonrpc":"2.0","id":1,"method":"tools\/call","params":{"name":"anything","arguments":{"v\u0061lue":7}}}"#,
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"anything","arguments":{"value":1,"value":7}}}"#,
        &format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"anything","arguments":{{{repeats}"value":7}}}}}}"#
        ),
    ] {
        raw.wire.send_bytes(format!("{line}\n"));
        assert_eq!(raw.wire.receive().unwrap()["result"]["content"][0]["text"], "7", "{line}");
    }
}

#[test]
fn a_truncated_last_line_loses_no_other_reply() {
    let raw = Raw::open(Echo, R4, &[]);
    raw.wire.send_bytes(format!("{}\n{}", ping(1), &ping(2)[..20]));
    assert_eq!(ids(&raw.finish()), [1]);
}

#[test]
fn an_invalid_request_that_has_an_id_is_told_so() {
    let raw = Raw::open(Echo, R4, &[]);
    for (line, code) in [
        (r#"{"jsonrpc":"2.0","id":1,"method":5}"#, -32600),
        (r#"{"id":1,"method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"tools/list"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["nothing"]}"#, -32602),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"\ud800"}}"#, -32602),
    ] {
        raw.wire.send_bytes(format!("{line}\n"));
        assert_eq!(raw.next()["error"]["code"], code, "{line}");
    }
}

#[test]
fn a_batch_is_served_on_its_revision_and_refused_elsewhere() {
    for revision in Revision::ALL {
        let mut raw = Raw::open(Echo, revision, &[]);
        let notification = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        let batch = [
            raw.message(1, "tools/call", json!({ "name": "nothing" })),
            notification.clone(),
            raw.message(2, "tools/list", json!({})),
            raw.message(3, "tools/call", json!({})),
        ];
        raw.wire.send(&json!(batch));
        raw.wire.send(&json!([notification]));
        let replies = raw.finish();
        if revision == R2 {
            assert_eq!((replies.len(), ids(replies[0].as_array().unwrap())), (1, vec![1, 2, 3]));
        } else {
            assert_eq!(ids(&replies), [1, 2, 3]);
            assert!(
                replies
                    .iter()
                    .all(|it| it["error"]["message"].as_str().unwrap().contains("batches"))
            );
        }
    }
}

#[test]
fn a_message_past_a_limit_is_refused_under_its_own_id() {
    let limits =
        Limits { message_bytes: 200_000, nesting: 10, message_values: 100, ..Limits::default() };
    let raw = Raw::open(Server::new(Echo).limits(limits), R4, &[]);
    let call = |value: String| {
        let params = format!(r#"{{"name":"anything","arguments":{{"value":{value}}}}}"#);
        raw.wire.send_bytes(format!(
            "{{\"method\":\"tools/call\",\"params\":{params},\"jsonrpc\":\"2.0\",\"id\":7}}\n"
        ));
        let reply = raw.next();
        assert_eq!(reply["id"], 7);
        reply["error"]["message"].as_str().map(str::to_owned)
    };
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let tricky = |times| json!({ "id": 1, "text": r#"\"}],"id":2 ["#.repeat(times) }).to_string();
    assert_eq!(
        call(tricky(50_000)).unwrap(),
        "the message is larger than the limit of 200000 bytes"
    );
    assert_eq!(call(nested(8)).unwrap(), "the message nests deeper than the limit of 10");
    assert_eq!(call(nested(90_000)).unwrap(), "the message nests deeper than the limit of 10");
    let list = |items| json!(vec![0; items]).to_string();
    assert_eq!(call(list(100)).unwrap(), "the message holds more than the limit of 100 values");
    assert_eq!(call(list(80)), None);
    assert_eq!([call(nested(7)), call(tricky(1000))], [None, None]);
}
