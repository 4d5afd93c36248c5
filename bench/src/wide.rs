//! The rest of the surface, each at a usual size and at ten or a hundred times that.

use std::{path::Path, process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    connection::{Connection, Cost, Era, Process},
    http,
    project::{Project, workplace},
    report::{Report, figure, heading, interleaved, median},
    stdio,
};

const ROUNDS: usize = 5;

type Open = fn(&Path, bool, Era) -> Box<dyn Connection>;

fn row(work: &str, unit: &str, mut measure: impl FnMut() -> f64) {
    println!("| {work} | {} {unit} |", figure(median(&interleaved(ROUNDS, 1, |_| measure())[0])));
}

/// A row with the CPU time on each transport.
fn on_both(
    work: &str,
    binary: &Path,
    era: Era,
    measure: impl Fn(&mut (dyn Connection + 'static), usize) -> Cost,
) {
    let transports: [(Open, usize); 2] = [(stdio::open, 64), (http::open, 16)];
    let samples = interleaved(ROUNDS, transports.len(), |at| {
        let (open, window) = transports[at];
        measure(&mut *open(binary, false, era), window).cpu
    });
    println!(
        "| {work} | {} µs | {} µs |",
        figure(median(&samples[0])),
        figure(median(&samples[1]))
    );
}

pub fn run(_: &mut Report) {
    let [few, many] = [10, 1000].map(|templates| Project::new("wide", templates, true).release());
    requests(&few, &many);
    exchanges(&few);
    crowds(&few);
    commands(&few, &many);
}

fn requests(few: &Path, many: &Path) {
    let named =
        |method, name: &str| (method, json!({ "name": name, "arguments": { "name": "done" } }));
    let read = |uri: &str| ("resources/read", json!({ "uri": uri }));
    let completion = json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": "name", "value": "d" } });
    heading("Other requests, many in flight, CPU", &["stdio", "HTTP"]);
    for (work, binary, request, expected) in [
        ("a plain `fn` tool", few, named("tools/call", "plain"), "done"),
        ("a plain `fn` tool that blocks for 5 ms", few, named("tools/call", "blocking"), "done"),
        ("an async tool that sleeps for 1 ms", few, named("tools/call", "sleeping"), "done"),
        ("a tool with a guard", few, named("tools/call", "guarded"), "done"),
        ("a prompt", few, named("prompts/get", "greet"), "done"),
        ("a completion", few, ("completion/complete", completion), "done"),
        ("a fixed resource", few, read("db://fixed"), "done"),
        ("one of 10 templates", few, read("db://acme/table_7/42"), "acme 42"),
        ("one of 1,000 templates", many, read("db://acme/table_7/42"), "acme 42"),
        ("the list of 10 templates", few, ("resources/templates/list", json!({})), "table_9"),
    ] {
        on_both(work, binary, Era::Handshake, |it, window| {
            it.load(&request, expected, 6400, window)
        });
    }
}

fn exchanges(few: &Path) {
    heading("Whole exchanges, one at a time, CPU", &["stdio", "HTTP"]);
    for (work, era, tool) in [
        ("a question, Live", Era::Handshake, "kept"),
        ("a question, Suspend", Era::Stateless, "kept"),
        ("a question, Replay", Era::Stateless, "replayed"),
    ] {
        on_both(work, few, era, |it, _| {
            it.cost_of(1000, |it, count| (0..count).for_each(|_| confirm(it, tool)))
        });
    }
    on_both("a task", few, Era::Stateless, |it, _| {
        it.cost_of(900, |it, count| (0..count).for_each(|_| run_task(it)))
    });
    for (numbers, count) in [(10_000, 20), (100_000, 4)] {
        let arguments = json!({ "rows": vec![vec![12345; 10]; numbers / 10] });
        let request = ("tools/call", json!({ "name": "structured", "arguments": arguments }));
        on_both(&format!("{numbers} numbers, checked in and out"), few, Era::Stateless, |it, _| {
            it.load(&request, "structuredContent", count, 1)
        });
    }
}

/// Near the default limits, and with limits ten times as high.
fn crowds(few: &Path) {
    heading("Many at once", &["CPU for each", "Memory for each"]);
    let row = |work: String, measure: &dyn Fn() -> (f64, f64)| {
        let (cpu, memory): (Vec<_>, Vec<_>) = (0..3).map(|_| measure()).unzip();
        println!("| {work} | {} µs | {} KiB |", figure(median(&cpu)), figure(median(&memory)));
    };
    let on_stdio = |count: usize, work: &dyn Fn(&mut dyn Connection)| {
        let mut connection = stdio::open(few, true, Era::Stateless);
        connection.request("tools/list", json!({}));
        let spent = |it: &Process| (it.cpu_micros(), it.mebibytes("VmHWM:") * 1024.0);
        let before = spent(connection.process());
        work(&mut *connection);
        let after = spent(connection.process());
        ((after.0 - before.0) / count as f64, (after.1 - before.1) / count as f64)
    };
    let lasting = json!({ "name": "lasting", "arguments": { "name": "done" } });
    for count in [18_000, 180_000] {
        row(format!("{count} calls in flight"), &|| {
            on_stdio(count, &|it| it.repeat("tools/call", &lasting, "done", count, count))
        });
    }
    for count in [9000, 90_000] {
        row(format!("{count} tasks, each run and fetched"), &|| {
            on_stdio(count, &|it| (0..count).for_each(|_| run_task(it)))
        });
    }
    for count in [9000, 90_000] {
        row(format!("{count} sessions"), &|| http::cost_of_a_session(few, true, count));
    }
}

fn commands(few: &Path, many: &Path) {
    heading("Commands, from start to exit", &["mcp-caps"]);
    let millis = |binary: &Path, arguments: &[&str]| {
        let clock = Instant::now();
        assert!(Command::new(binary).args(arguments).output().unwrap().status.success());
        clock.elapsed().as_secs_f64() * 1e3
    };
    let saved = workplace().join("manifest.json");
    for (handlers, binary) in [("21", few), ("1,011", many)] {
        std::fs::write(
            &saved,
            Command::new(binary).args(["manifest", "--json"]).output().unwrap().stdout,
        )
        .unwrap();
        for (work, arguments) in [
            ("`manifest --json`", &["manifest", "--json"][..]),
            ("`diff`", &["diff", saved.to_str().unwrap()]),
            ("`clients`", &["clients"]),
            ("`call`", &["call", "plain", "name=done"]),
            ("1,000 calls through the test kit", &["kit"]),
            ("`every_negotiation`", &["matrix"]),
        ] {
            row(&format!("{work}, {handlers} handlers"), "ms", || millis(binary, arguments));
        }
    }
}

pub fn confirm(connection: &mut dyn Connection, tool: &str) {
    let yes = json!({ "action": "accept", "content": { "confirm": true } });
    let first = connection.request("tools/call", json!({ "name": tool }));
    let reply = if first.get("method").is_some() {
        connection.answer(&json!({ "jsonrpc": "2.0", "id": first["id"], "result": yes }))
    } else {
        let state = &first["result"]["requestState"];
        connection.request(
            "tools/call",
            json!({ "name": tool, "requestState": state, "inputResponses": { "question": yes } }),
        )
    };
    assert_eq!(reply["result"]["content"][0]["text"], "done");
}

pub fn run_task(connection: &mut dyn Connection) {
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "extensions": { "io.modelcontextprotocol/tasks": {} } } });
    let id: Value = connection.request("tools/call", json!({ "name": "task", "_meta": meta }))["result"]["taskId"].take();
    let mut status = || {
        connection.request("tasks/get", json!({ "taskId": id, "_meta": meta }))["result"]["status"]
            .take()
    };
    assert!((0..10_000).any(|_| status() == "completed"));
}
