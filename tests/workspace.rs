//! The `workspace` example, through the test kit.

#[path = "../examples/workspace/workspace.rs"]
mod workspace;

use std::fs;

use mcp_caps::testing::{Answer, TestClient, every_negotiation};
use mcp_caps::{Capability, Revision, prelude::*, url::Url};
use tempfile::TempDir;
use workspace::Workspace;

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.txt"), "one\ntwo\n").unwrap();
    folder
}

fn server(folder: &TempDir) -> Workspace {
    Workspace::new(Some(folder.path().into()))
}

fn connect(folder: &TempDir, capabilities: &[Capability]) -> TestClient {
    TestClient::with(server(folder), Revision::V2025_11_25, capabilities)
}

fn uri(folder: &TempDir, name: &str) -> String {
    Url::from_file_path(folder.path().join(name)).unwrap().into()
}

fn contents(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("a.txt")).unwrap()
}

#[test]
fn roots_replace_the_fallback() {
    let (fallback, root) = (folder(), folder());
    fs::write(root.path().join("a.txt"), "root").unwrap();
    every_negotiation(
        || server(&fallback),
        "read",
        |client| {
            let expected = if client.has(Capability::Roots) { "root" } else { "one\ntwo\n" };
            client.answer(Answer::roots([uri(&root, "")]));
            assert_eq!(client.call("read", json!({ "path": "a.txt" })).text(), expected);
        },
    );
}

#[test]
#[cfg(unix)]
fn nothing_escapes() {
    let (inside, outside) = (folder(), folder());
    std::os::unix::fs::symlink(outside.path(), inside.path().join("link")).unwrap();
    let sibling = format!("../{}", outside.path().file_name().unwrap().display());
    let mut client = connect(&inside, &[]);
    for way_out in ["link", &sibling, outside.path().to_str().unwrap()] {
        assert!(!client.call("read", json!({ "path": format!("{way_out}/a.txt") })).is_ok());
        assert!(!client.read(&uri(&inside, &format!("{way_out}/a.txt"))).is_ok());
        let write = json!({ "path": format!("{way_out}/b.txt"), "text": "" });
        assert!(!client.call("write", write).is_ok());
    }
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
}

#[test]
fn only_a_yes_overwrites() {
    let folder = folder();
    every_negotiation(
        || server(&folder),
        "write",
        |client| {
            fs::write(folder.path().join("a.txt"), "old").unwrap();
            let can_ask = client.has(Capability::Elicitation);
            for (answer, written) in [(Answer::decline(), false), (Answer::yes(), can_ask)] {
                client.answer(Answer::roots([uri(&folder, "")])).answer(answer);
                let response = client.call("write", json!({ "path": "a.txt", "text": "new" }));
                assert_eq!(response.is_ok(), written);
                assert_eq!(contents(&folder), if written { "new" } else { "old" });
            }
        },
    );
}

#[test]
fn a_change_made_while_the_question_is_open_is_kept() {
    let folder = folder();
    let mut client =
        TestClient::with(server(&folder), Revision::V2026_07_28, &[Capability::Elicitation]);
    // `call` would answer at once, so the rounds are sent one by one.
    let mut params = json!({ "name": "write", "arguments": { "path": "a.txt", "text": "ours" } });
    let asked = client.request("tools/call", params.clone());
    fs::write(folder.path().join("a.txt"), "theirs").unwrap();
    let key = asked.result()["inputRequests"].as_object().unwrap().keys().next().unwrap().clone();
    params["inputResponses"] =
        json!({ key: { "action": "accept", "content": { "confirm": true } } });
    params["requestState"] = asked.result()["requestState"].clone();
    let response = client.request("tools/call", params);
    assert_eq!(
        response.failure().unwrap(),
        "the file changed in the meantime, so nothing was written"
    );
    assert_eq!(contents(&folder), "theirs");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "a draft was left behind");
}

#[test]
fn changes_are_announced() {
    let folder = folder();
    let mut client = connect(&folder, &[Capability::Elicitation]);
    client.subscribe(&uri(&folder, "a.txt"));
    let edit = |old| json!({ "path": "./a.txt", "old": old, "new": "2" });
    assert!(!client.call("edit", edit("o")).is_ok(), "`o` occurs twice");
    assert!(client.answer(Answer::yes()).call("edit", edit("two")).is_ok());
    assert_eq!(contents(&folder), "one\n2\n");
    assert!(client.call("write", json!({ "path": "b c.txt", "text": "new" })).is_ok());
    let listed = client.request("resources/list", json!({}));
    assert_eq!(listed.result()["resources"][0]["uri"], uri(&folder, "b c.txt"));
    assert_eq!(client.read(&uri(&folder, "b c.txt")).text(), "new");
    let methods: Vec<_> =
        client.notifications().iter().map(|sent| sent["method"].clone()).collect();
    assert_eq!(
        methods,
        ["notifications/resources/updated", "notifications/resources/list_changed"]
    );
}

#[test]
fn output_is_bounded_and_search_reports_progress() {
    let folder = folder();
    fs::write(folder.path().join("b.txt"), format!("two{}\ntwo", "é".repeat(30_000))).unwrap();
    let mut client = connect(&folder, &[]);
    let response = client.call("search", json!({ "query": "two", "limit": 2 }));
    let found = &response.result()["structuredContent"];
    assert!(found["matches"][0].as_str().unwrap().ends_with("a.txt:2: two"));
    assert!(found["matches"][1].as_str().unwrap().ends_with("é [29803 more characters]"));
    assert_eq!(found["truncated"], true);
    assert_eq!(client.progress().len(), 2);
    assert!(
        client.call("read", json!({ "path": "b.txt" })).text().ends_with("[10007 more characters]")
    );
    assert_eq!(client.call("read", json!({ "path": "b.txt", "offset": 30_004 })).text(), "two");
}

#[test]
fn a_summary_falls_back_to_the_start_of_the_file() {
    let folder = folder();
    every_negotiation(
        || server(&folder),
        "summarize",
        |client| {
            let ending = if client.has(Capability::Sampling) { "Numbers." } else { "one\ntwo\n" };
            client.answer(Answer::roots([uri(&folder, "")])).answer(Answer::text("Numbers."));
            assert!(client.call("summarize", json!({ "path": "a.txt" })).text().ends_with(ending));
        },
    );
}
