//! The rest of the surface, each at a usual size and at ten or a hundred times that.

use std::{path::Path, process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    connection::{Connection, Era},
    project::{Project, workplace},
    report::{Report, figure, heading, interleaved, median},
};

const ROUNDS: usize = 5;

fn row(work: &str, unit: &str, mut measure: impl FnMut() -> f64) {
    println!("| {work} | {} {unit} |", figure(median(&interleaved(ROUNDS, 1, |_| measure())[0])));
}

pub fn run(_: &mut Report) {
    let [few, many] = [10, 1000].map(|templates| Project::new("wide", templates, true).release());
    let open = |binary: &Path, era| Connection::open(binary, false, era);
    let call = |tool: &str, arguments| json!({ "name": tool, "arguments": arguments });

    heading("Other requests on stdio, 64 in flight, CPU", &["mcp-caps"]);
    let completion = json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": "name", "value": "d" } });
    for (work, binary, method, params, expected) in [
        ("a plain `fn` tool", &few, "tools/call", call("plain", json!({ "name": "done" })), "done"),
        (
            "a plain `fn` tool that blocks for 5 ms",
            &few,
            "tools/call",
            call("blocking", json!({ "name": "done" })),
            "done",
        ),
        (
            "a tool with a guard",
            &few,
            "tools/call",
            call("guarded", json!({ "name": "done" })),
            "done",
        ),
        ("a prompt", &few, "prompts/get", call("greet", json!({ "name": "done" })), "done"),
        ("a completion", &few, "completion/complete", completion, "done"),
        ("a fixed resource", &few, "resources/read", json!({ "uri": "db://fixed" }), "done"),
        (
            "one of 10 templates",
            &few,
            "resources/read",
            json!({ "uri": "db://acme/table_7/42" }),
            "acme 42",
        ),
        (
            "one of 1,000 templates",
            &many,
            "resources/read",
            json!({ "uri": "db://acme/table_7/42" }),
            "acme 42",
        ),
    ] {
        row(work, "µs", || {
            open(binary, Era::Handshake).load(method, params.clone(), expected, 10_000, 64).cpu
        });
    }

    heading("Whole exchanges on stdio, one at a time, CPU", &["mcp-caps"]);
    for (work, era, tool) in [
        ("a question, Live", Era::Handshake, "kept"),
        ("a question, Suspend", Era::Stateless, "kept"),
        ("a question, Replay", Era::Stateless, "replayed"),
    ] {
        row(work, "µs", || {
            open(&few, era)
                .cost_of(1000, |it, count| (0..count).for_each(|_| confirm(it, tool)))
                .cpu
        });
    }
    for count in [900, 9000] {
        row(&format!("a task, among {count}"), "µs", || {
            open(&few, Era::Stateless)
                .cost_of(count, |it, count| (0..count).for_each(|_| run_task(it)))
                .cpu
        });
    }
    for (numbers, count) in [(10_000, 20), (100_000, 4)] {
        let params = call("structured", json!({ "rows": vec![vec![12345; 10]; numbers / 10] }));
        row(&format!("{numbers} numbers, checked in and out"), "µs", || {
            open(&few, Era::Stateless)
                .load("tools/call", params.clone(), "structuredContent", count, 1)
                .cpu
        });
    }

    heading("Commands, from start to exit", &["mcp-caps"]);
    let millis = |binary: &Path, arguments: &[&str]| {
        let clock = Instant::now();
        assert!(Command::new(binary).args(arguments).output().unwrap().status.success());
        clock.elapsed().as_secs_f64() * 1e3
    };
    let saved = workplace().join("manifest.json");
    for (handlers, binary) in [("19", &few), ("1,009", &many)] {
        std::fs::write(
            &saved,
            Command::new(binary).args(["manifest", "--json"]).output().unwrap().stdout,
        )
        .unwrap();
        for (work, arguments) in [
            ("`manifest --json`", &["manifest", "--json"][..]),
            ("`diff`", &["diff", saved.to_str().unwrap()]),
            ("`clients`", &["clients"]),
            ("1,000 calls through the test kit", &["kit"]),
            ("`every_negotiation`", &["matrix"]),
        ] {
            row(&format!("{work}, {handlers} handlers"), "ms", || millis(binary, arguments));
        }
    }
}

fn confirm(connection: &mut Connection, tool: &str) {
    let yes = json!({ "action": "accept", "content": { "confirm": true } });
    let first = connection.request("tools/call", json!({ "name": tool }));
    let reply = if connection.era == Era::Handshake {
        connection
            .write(&json!({ "jsonrpc": "2.0", "id": first["id"], "result": yes }).to_string());
        connection.read()
    } else {
        let state = &first["result"]["requestState"];
        connection.request(
            "tools/call",
            json!({ "name": tool, "requestState": state, "inputResponses": { "question": yes } }),
        )
    };
    assert_eq!(reply["result"]["content"][0]["text"], "done");
}

fn run_task(connection: &mut Connection) {
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "extensions": { "io.modelcontextprotocol/tasks": {} } } });
    let id: Value = connection.request("tools/call", json!({ "name": "task", "_meta": meta }))["result"]["taskId"].take();
    let mut status = || {
        connection.request("tasks/get", json!({ "taskId": id, "_meta": meta }))["result"]["status"]
            .take()
    };
    assert!((0..10_000).any(|_| status() == "completed"));
}
