//! The server as a process, and on a socket.

mod cli;
mod http;
mod stdio;
mod telemetry;

use std::process::Command;

use serde_json::{Value, json};

fn server() -> Command {
    Command::new(env!("CARGO_BIN_EXE_outside"))
}

/// Serves `app` until the tests end.
fn serve_beside(listener: std::net::TcpListener, app: axum::Router) {
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        let serving = async {
            axum::serve(caps::tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        };
        caps::tokio::runtime::Runtime::new().unwrap().block_on(serving)
    });
}

/// Numbered tries, 10 ms apart, for something that must come about in the end.
fn attempts() -> impl Iterator<Item = usize> {
    (0..2000).inspect(|_| std::thread::sleep(std::time::Duration::from_millis(10)))
}

fn initialize(capabilities: &Value) -> Value {
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "0" } });
    json!({ "jsonrpc": "2.0", "id": "open", "method": "initialize", "params": params })
}

fn call(id: usize, tool: &str, arguments: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments, "_meta": { "progressToken": id } } })
}

fn stateless(mut request: Value) -> Value {
    let meta = &mut request["params"]["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    meta["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } });
    request
}

fn yes() -> Value {
    json!({ "action": "accept", "content": { "confirm": true } })
}

/// `request` again, with a yes to each question of `reply`.
fn retry(mut request: Value, reply: &Value) -> Value {
    request["params"]["requestState"] = reply["result"]["requestState"].clone();
    for key in reply["result"]["inputRequests"].as_object().unwrap().keys() {
        request["params"]["inputResponses"][key] = yes();
    }
    request
}

fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

#[cfg(unix)]
fn signal(name: &str, process: &std::process::Child) {
    assert!(
        Command::new("sh")
            .arg("-c")
            .arg(format!("kill -{name} {}", process.id()))
            .status()
            .unwrap()
            .success()
    );
}

/// Resident memory. A cap also counts the stacks that the threads of a busy pool reserve, and
/// their number varies with the machine's load.
#[cfg(target_os = "linux")]
fn peak_mib(child: &std::process::Child) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|it| it.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.unwrap().trim().parse::<usize>().unwrap() >> 10
}

/// Calls of `count` that take the most memory for their size, and whether each is served.
#[cfg(target_os = "linux")]
fn heavy_calls() -> impl Iterator<Item = (String, bool)> {
    let list = |item: &str, count: usize| format!("[{}]", vec![item; count].join(","));
    let names: Vec<_> = (0..500_000).map(|it| format!(r#""{it}":0"#)).collect();
    let line = stateless(call(1, "count", &json!("ARGUMENTS"))).to_string();
    [
        (format!(r#"{{"numbers":{}}}"#, list("[0]", 4_000_000)), false),
        (format!(r#"{{"numbers":{}}}"#, list("[0]", 500_000)), false),
        (format!(r#"{{"numbers":"{}"}}"#, list("[0]", 4_000_000)), false),
        (format!(r#"{{"numbers":{}}}"#, list("4000000000", 1_000_000)), true),
        (format!(r#"{{"anything":{}}}"#, list("[0]", 500_000)), true),
        (
            format!(
                r#"{{"anything":{}}}"#,
                list(r#"{"a":{"b":"some text to fill the message"}}"#, 200_000)
            ),
            true,
        ),
        (format!(r#"{{"anything":{{{}}}}}"#, names.join(",")), true),
        (format!("{{{}}}", names.join(",")), false),
    ]
    .into_iter()
    .map(move |(arguments, is_served)| (line.replace(r#""ARGUMENTS""#, &arguments), is_served))
}
