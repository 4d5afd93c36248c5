//! Every example, as the program that a reader would run.

use std::{
    collections::BTreeMap,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

/// Each one's binary.
fn examples() -> BTreeMap<String, String> {
    let arguments = ["build", "--workspace", "--examples", "--message-format=json"];
    let built = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let messages = serde_json::Deserializer::from_slice(&built.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap);
    let examples = messages.filter(|it| it["target"]["kind"] == json!(["example"]));
    examples
        .filter_map(|it| {
            Some((it["target"]["name"].as_str()?.into(), it["executable"].as_str()?.into()))
        })
        .collect()
}

#[test]
fn every_example_runs() {
    let (mut examples, folder) = (examples(), tempfile::tempdir().unwrap());
    let notes = examples["notes"].clone();
    let opening = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "0" } });
    let listing = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
    ];
    let listing = listing.map(|it| format!("{it}\n")).concat();
    let runs: [(&str, &[&str], &str, &str); _] = [
        ("adoption", &[], &listing, "inputSchema"),
        ("asking", &["call", "plan", "--as", "copilot"], "", "the question is cancelled"),
        ("client", &[&notes], "", r#"tool     "summarize""#),
        ("conformance", &["read", "skill://team/triage/SKILL.md"], "", "data loss first"),
        ("extensions", &["call", "oven", "celsius=180"], "", "180 °C"),
        ("kinds", &["call", "list", "words=b", "words=a"], "", r#"["a","b"]"#),
        (
            "notes",
            &["call", "delete", "name=todo", "--as", "claude-desktop"],
            "",
            "has not negotiated elicitation",
        ),
        ("tickets", &["call", "open", "title=Printer"], "", r#""title":"Printer""#),
        ("tour", &[], "", "refused"),
        ("workspace", &["clients"], "", "Claude Code"),
    ];
    for (name, arguments, input, expected) in runs {
        let mut command = Command::new(examples.remove(name).unwrap());
        command.args(arguments).current_dir(&folder).env("NOTES_DIR", folder.path());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(printed.contains(expected), "{name}: {printed}");
    }
    // The conformance suite runs that one.
    assert_eq!(examples.into_keys().collect::<Vec<_>>(), ["conformance-client"]);
}
