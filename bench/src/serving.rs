//! What a toolkit costs for each request, with 100 tools.

use std::time::Instant;

use serde_json::{Value, json};

use crate::{
    connection::{Connection, Era},
    http,
    project::Project,
    report::{Report, heading, interleaved},
};

const ROUNDS: usize = 7;
const NAMES: [&str; 7] = [
    "mcp-caps",
    "rmcp",
    "tuned rmcp",
    "turbomcp",
    "tower-mcp",
    "floor: rmcp's service",
    "floor: echo",
];
const ANSWER: &str = "3 true Some";

fn call(name: &str) -> Value {
    json!({ "name": "tool_50", "arguments": { "name": name, "count": 3, "urgent": true, "note": "by noon" } })
}

fn prose(bytes: usize) -> String {
    "Line of \"text\", 25 bytes\n".repeat(bytes / 25)
}

pub fn run(report: &mut Report) {
    let binaries = ["mcp-caps", "rmcp", "rmcp", "turbomcp", "tower-mcp", "rmcp-service", "echo"]
        .map(|it| Project::new(it, 100, true).release());
    let is_tuned = |at: usize| NAMES[at] == "tuned rmcp";
    let open = |at: usize, era| Connection::open(&binaries[at], is_tuned(at), era);
    let expecting =
        |at: usize, words| if NAMES[at].starts_with("floor") { "jsonrpc" } else { words };

    heading("Serving on stdio", &NAMES);
    for era in Era::BOTH {
        let mut row = |work: &str, contenders, measure: &dyn Fn(usize, Connection) -> f64| {
            let samples = interleaved(ROUNDS, contenders, |at| measure(at, open(at, era)));
            report.row(&format!("{work}, {}", era.revision()), "µs", &NAMES, &samples);
        };
        row("call, 64 in flight, CPU", 7, &|at, mut it| {
            it.load("tools/call", call("milk"), expecting(at, ANSWER), 20_000, 64).cpu
        });
        row("call, one at a time, latency", 7, &|at, mut it| {
            it.load("tools/call", call("milk"), expecting(at, ANSWER), 3000, 1).wall
        });
        row("call, one at a time, CPU", 7, &|at, mut it| {
            it.load("tools/call", call("milk"), expecting(at, ANSWER), 3000, 1).cpu
        });
        row("tools/list, CPU", 7, &|at, mut it| {
            it.load("tools/list", json!({}), expecting(at, "tool_99"), 1000, 1).cpu
        });
    }
    let start = |at| {
        let clock = Instant::now();
        let mut connection = open(at, Era::Handshake);
        connection.request("tools/list", json!({}));
        (clock.elapsed().as_secs_f64() * 1e3, connection)
    };
    report.row("start-up to the first list", "ms", &NAMES, &interleaved(31, 5, |at| start(at).0));
    for (work, field) in [("peak memory", "VmHWM:"), ("memory, less mapped files", "RssAnon:")] {
        let memory = |at| {
            let mut connection = start(at).1;
            connection.load("tools/call", call("milk"), ANSWER, 2000, 64);
            connection.process.mebibytes(field)
        };
        report.row(work, "MiB", &NAMES, &interleaved(ROUNDS, 5, memory));
    }

    heading("Payloads on stdio, one at a time, CPU, 2025-11-25", &NAMES[..3]);
    for (size, bytes, count) in
        [("1 KB", 1_000, 2000), ("100 KB", 100_000, 200), ("8 MB", 8_000_000, 4)]
    {
        let text = prose(bytes);
        let measure =
            |at| open(at, Era::Handshake).load("tools/call", call(&text), ANSWER, count, 1).cpu;
        report.row(
            &format!("call with {size} each way"),
            "µs",
            &NAMES,
            &interleaved(ROUNDS, 3, measure),
        );
    }

    heading("Serving on HTTP", &NAMES[..3]);
    for era in Era::BOTH {
        let load = |at: usize, name: &str, connections, count| {
            let server = (&*binaries[at], is_tuned(at));
            http::load(server, era, call(name), ANSWER, connections, count)
        };
        let mut row = |work: &str, measure: &dyn Fn(usize) -> f64| {
            let samples = interleaved(ROUNDS, 3, measure);
            report.row(&format!("HTTP, {work}, {}", era.revision()), "µs", &NAMES, &samples);
        };
        row("16 connections, CPU", &|at| load(at, "milk", 16, 3200).cpu);
        row("one at a time, latency", &|at| load(at, "milk", 1, 3200).wall);
        row("100 KB each way, CPU", &|at| load(at, &prose(100_000), 1, 200).cpu);
    }
}
