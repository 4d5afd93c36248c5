//! Our own examples, tested with the kit.

#[path = "../../examples/notes/notes.rs"]
mod notes;

use mcp_caps::testing::{assert_manifest_current, every_negotiation};
use notes::Notes;

use crate::support::*;

#[test]
fn a_note_is_deleted_only_after_a_yes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("todo.md");
    every_negotiation(
        || Notes::in_folder(folder.path().into()),
        "delete",
        |client| {
            std::fs::write(&file, "Milk").unwrap();
            assert!(
                !client.answer(Answer::decline()).call("delete", json!({ "name": "todo" })).is_ok()
                    && file.exists()
            );
            let deleted =
                client.answer(Answer::yes()).call("delete", json!({ "name": "todo" })).is_ok();
            assert_eq!([deleted, !file.exists()], [client.has(Capability::Elicitation); 2]);
        },
    );
}

#[test]
fn a_note_is_summarised_by_the_model_or_by_its_first_line() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("todo.md"), "Shopping\nMilk").unwrap();
    every_negotiation(
        || Notes::in_folder(folder.path().into()),
        "summarize",
        |client| {
            let summary = client
                .answer(Answer::text("Buy milk"))
                .call("summarize", json!({ "name": "todo" }))
                .text();
            assert_eq!(
                summary,
                if client.has(Capability::Sampling) { "Buy milk" } else { "Shopping" }
            );
        },
    );
}

#[test]
fn a_note_cannot_overwrite_another_or_leave_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = connect(Notes::in_folder(folder.path().join("notes")), R4, &[]);
    assert!(client.call("add", json!({ "name": "my list", "text": "First" })).is_ok());
    assert_fails_with(
        &client.call("add", json!({ "name": "my list", "text": "Second" })),
        "already exists",
    );
    assert_fails_with(&client.call("add", json!({ "name": "../escaped", "text": "" })), "slash");
    assert_eq!(
        client.request("resources/list", json!({})).result()["resources"][0]["uri"],
        "note://my%20list"
    );
    assert_eq!(client.read("note://my%20list").text(), "First");
    #[cfg(unix)]
    {
        std::fs::write(folder.path().join("secret"), "").unwrap();
        std::os::unix::fs::symlink("../secret", folder.path().join("notes/link.md")).unwrap();
        assert!(!client.read("note://link").is_ok());
    }
}

#[test]
fn a_note_that_vanishes_while_the_question_is_open_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("todo.md");
    std::fs::write(&file, "Milk").unwrap();
    let mut client =
        connect(Notes::in_folder(folder.path().into()), R5, &[Capability::Elicitation]);
    client.answer(Answer::yes().after(move || std::fs::remove_file(&file).unwrap()));
    assert_fails_with(&client.call("delete", json!({ "name": "todo" })), "not found");
}

#[test]
fn the_notes_manifest_is_current() {
    assert_manifest_current(Notes::in_folder("unused".into()), "examples/notes/manifest.json");
}
