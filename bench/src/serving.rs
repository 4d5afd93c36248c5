//! What a toolkit costs for each request, with 100 tools.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use serde_json::{Value, json};

use crate::{
    connection::{Connection, Era},
    http,
    project::Project,
    report::{Report, heading, interleaved},
    stdio,
};

const ROUNDS: usize = 7;
const NAMES: [&str; 6] = ["mcp-caps", "rmcp", "tuned rmcp", "turbomcp", "tower-mcp", "floor: echo"];
/// How many of them, from the first, can have a plain `fn` for a tool.
const WITH_PLAIN_TOOLS: usize = 3;
const TOOLKITS: usize = 5;
const ASYNC: &str = "tool_50";
const PLAIN: &str = "tool_60";
const ANSWER: &str = "3 true Some";

type Measure<'a> = &'a dyn Fn(&mut (dyn Connection + 'static), &str) -> f64;

fn call(tool: &str, name: &str) -> (&'static str, Value) {
    let arguments = json!({ "name": name, "count": 3, "urgent": true, "note": "by noon" });
    ("tools/call", json!({ "name": tool, "arguments": arguments }))
}

fn prose(bytes: usize) -> String {
    "Line of \"text\", 25 bytes\n".repeat(bytes / 25)
}

fn binaries() -> [PathBuf; 6] {
    let with_plain = |toolkit| Project::with_plain(toolkit, 100, PLAIN).release();
    let [ours, rmcp] = ["mcp-caps", "rmcp"].map(with_plain);
    let [turbomcp, tower, echo] =
        ["turbomcp", "tower-mcp", "echo"].map(|it| Project::new(it, 100, true).release());
    [ours, rmcp.clone(), rmcp, turbomcp, tower, echo]
}

fn is_tuned(contender: usize) -> bool {
    NAMES[contender] == "tuned rmcp"
}

/// The rows that both transports have. `busy` names the load of `window` requests at once.
fn calls_and_lists(
    report: &mut Report,
    (transport, contenders): (&str, usize),
    (busy, window, count): (&str, usize, usize),
    open: impl Fn(usize, Era) -> Box<dyn Connection>,
) {
    let (awaited, plain) = (call(ASYNC, "milk"), call(PLAIN, "milk"));
    let (large, list) = (call(ASYNC, &prose(100_000)), ("tools/list", json!({})));
    heading(&format!("Serving on {transport}"), &NAMES[..contenders]);
    for era in Era::BOTH {
        let mut row = |work: &str, contenders, expected, measure: Measure<'_>| {
            let work = format!("{transport}, {work}, {}", era.revision());
            if std::env::var("ROWS").is_ok_and(|it| !work.contains(&it)) {
                return;
            }
            let samples = interleaved(ROUNDS, contenders, |at| {
                let is_floor = NAMES[at].starts_with("floor");
                measure(&mut *open(at, era), if is_floor { "jsonrpc" } else { expected })
            });
            report.row(&work, "µs", &NAMES, &samples);
        };
        for (tool, call, contenders) in
            [("async", &awaited, contenders), ("plain", &plain, WITH_PLAIN_TOOLS)]
        {
            row(&format!("{tool}, {busy}"), contenders, ANSWER, &|it, expected| {
                it.load(call, expected, count, window).cpu
            });
            row(&format!("{tool}, one at a time"), contenders, ANSWER, &|it, expected| {
                it.load(call, expected, 3000, 1).cpu
            });
        }
        row("async, latency", contenders, ANSWER, &|it, expected| {
            it.load(&awaited, expected, 3000, 1).wall
        });
        row("tools/list", contenders, "tool_99", &|it, expected| {
            it.load(&list, expected, 1000, 1).cpu
        });
        row("100 KB each way", TOOLKITS, ANSWER, &|it, expected| {
            it.load(&large, expected, 200, 1).cpu
        });
    }
}

pub fn on_stdio(report: &mut Report) {
    let binaries = binaries();
    let open = |at: usize, era| stdio::open(&binaries[at], is_tuned(at), era);
    calls_and_lists(report, ("stdio", NAMES.len()), ("64 in flight", 64, 20_000), open);

    let huge = call(ASYNC, &prose(8_000_000));
    let measure = |at| open(at, Era::Handshake).load(&huge, ANSWER, 4, 1).cpu;
    report.row("stdio, 8 MB each way", "µs", &NAMES, &interleaved(ROUNDS, 3, measure));

    let start = |at| {
        let clock = Instant::now();
        let mut connection = open(at, Era::Handshake);
        connection.request("tools/list", json!({}));
        (clock.elapsed().as_secs_f64() * 1e3, connection)
    };
    let samples = interleaved(31, TOOLKITS, |at| start(at).0);
    report.row("start-up to the first list", "ms", &NAMES, &samples);
    for (work, field) in [("peak memory", "VmHWM:"), ("memory, less mapped files", "RssAnon:")] {
        let memory = |at| {
            let mut connection = start(at).1;
            connection.load(&call(ASYNC, "milk"), ANSWER, 2000, 64);
            connection.process().mebibytes(field)
        };
        report.row(work, "MiB", &NAMES, &interleaved(ROUNDS, TOOLKITS, memory));
    }
    without_our_scheduler(report, &binaries[0]);
}

fn without_our_scheduler(report: &mut Report, ours: &Path) {
    let names = ["mcp-caps", "mcp-caps on stock tokio"];
    heading("What our scheduler saves", &names);
    for (tool, name) in [("async", ASYNC), ("plain", PLAIN)] {
        for (load, window, count) in [("64 in flight", 64, 20_000), ("one at a time", 1, 3000)] {
            let measure = |at| {
                let mut connection = stdio::open(ours, at == 1, Era::Handshake);
                connection.load(&call(name, "milk"), ANSWER, count, window).cpu
            };
            let samples = interleaved(ROUNDS, names.len(), measure);
            report.row(&format!("stdio, {tool}, {load}"), "µs", &names, &samples);
        }
    }
}

pub fn on_http(report: &mut Report) {
    let binaries = binaries();
    let open = |at: usize, era| http::open(&binaries[at], is_tuned(at), era);
    calls_and_lists(report, ("HTTP", TOOLKITS), ("16 connections", 16, 3200), open);

    let memory = |at: usize| http::cost_of_a_session(&binaries[at], is_tuned(at), 900).1;
    report.row("an idle HTTP session", "KiB", &NAMES, &interleaved(3, TOOLKITS, memory));
}
