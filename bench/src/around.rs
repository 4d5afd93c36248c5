//! What it costs to put something around a call.

use std::{
    io::{Read, Write},
    net::TcpListener,
    path::Path,
    sync::Arc,
};

use serde_json::{Value, json};

use crate::{
    connection::{Era, Process},
    http,
    project::Project,
    report::{Report, heading, interleaved},
    stdio,
};

const ROUNDS: usize = 7;

pub fn call(tool: &str) -> (&'static str, Value) {
    ("tools/call", json!({ "name": tool, "arguments": { "name": "done" } }))
}

pub fn run(report: &mut Report) {
    let binary = Project::new("around", 1, true).release();
    let on_stdio = |variables: &[(&str, &str)], tool| {
        let process = Process::start(&binary, variables, &[]);
        stdio::join(process, Era::Stateless).load(&call(tool), "done", 20_000, 64).cpu
    };

    let names = ["mcp-caps", "mcp-caps with a layer", "mcp-caps with a recording subscriber"];
    heading("Around a call: stdio, 64 in flight", &names);
    for (work, tool) in [("an async tool", "awaited"), ("a plain tool", "plain")] {
        let variables = [&[][..], &[("LAYER", "1")], &[("RUST_LOG", "info")]];
        report.row(work, "µs", &names, &interleaved(ROUNDS, 3, |at| on_stdio(variables[at], tool)));
    }

    let names = ["mcp-caps, among 10", "mcp-caps, among 1,000"];
    heading("A run-time tool: stdio, 64 in flight", &names);
    let samples =
        interleaved(ROUNDS, 2, |at| on_stdio(&[("SPECS", ["10", "1000"][at])], "report_7"));
    report.row("a call", "µs", &names, &samples);

    tokens(report, &binary);
}

/// A token of either kind is looked up in the same way once it has been verified.
fn tokens(report: &mut Report, binary: &Path) {
    let issuer = issuer();
    let names = ["mcp-caps, with no token", "mcp-caps, with a verified token"];
    heading("A token of 800 bytes: HTTP, 16 connections", &names);
    for era in Era::BOTH {
        let measure = |at| {
            let variables =
                [("MCP_CAPS_OAUTH_CLIENT_ID", "bench"), ("MCP_CAPS_OAUTH_CLIENT_SECRET", "bench")];
            let options = ["--oauth-issuer", &issuer, "--oauth-audience", "bench"];
            let (process, address) = http::listening_with(binary, &variables, &options[..4 * at]);
            let header = format!("authorization: Bearer {}\r\n", "t".repeat(800)).repeat(at);
            http::join(Arc::new(process), &address, era, &header)
                .load(&call("awaited"), "done", 16_000, 16)
                .cpu
        };
        report.row(era.revision(), "µs", &names, &interleaved(3 * ROUNDS, 2, measure));
    }
}

/// One document serves as its metadata and as its verdict on any token.
fn issuer() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let body = json!({ "issuer": url, "introspection_endpoint": url, "active": true, "sub": "ada", "aud": "bench", "exp": u32::MAX }).to_string();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let head = format!(
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            drop((socket.read(&mut [0; 4096]), socket.write_all((head + &body).as_bytes())));
            drop(socket.read_to_end(&mut Vec::new()));
        }
    });
    url
}
