//! The `tickets` example, with several callers.

use std::path::Path;

use mcp_caps::{Caller, testing::TestServer};

use crate::support::*;

#[path = "../../examples/tickets/desk.rs"]
mod desk;
#[path = "../../examples/tickets/reports.rs"]
mod reports;
#[path = "../../examples/tickets/store.rs"]
mod store;

fn tracker() -> TestServer {
    with_reports("examples/tickets/reports.json".as_ref())
}

fn with_reports(file: &Path) -> TestServer {
    TestServer::new(desk::Desk {
        store: store::Store::open(":memory:").unwrap(),
        reports: reports::Reports::from(file).unwrap(),
    })
}

fn writer(id: &str) -> Caller {
    Caller::new(id).with_scopes(["tickets:write"])
}

/// Every method that could tell of the ticket `id`, and what comes of it.
fn pry(bob: &mut Client, id: &str) -> Vec<String> {
    let reference = json!({ "type": "ref/resource", "uri": "ticket://{id}" });
    let mut told = vec![
        bob.call("search", json!({})),
        bob.call("urgent_tickets", json!({})),
        bob.call("search", json!({ "words": "' OR 1=1 --" })),
        bob.call("close", json!({ "id": id })),
        bob.request(
            "completion/complete",
            json!({ "ref": reference, "argument": { "name": "id", "value": "" } }),
        ),
    ];
    let lists = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"];
    told.extend(lists.map(|it| bob.request(it, json!({}))));
    let escaped: String = id.bytes().map(|it| format!("%{it:02X}")).collect();
    for uri in
        [format!("ticket://{id}"), format!("TICKET://{escaped}"), format!("ticket:%2F%2F{id}")]
    {
        assert!(!bob.try_subscribe(&uri), "{uri}");
        told.push(bob.read(&uri));
    }
    told.iter().map(|it| json!([it.result(), it.error()]).to_string()).collect()
}

#[test]
fn bob_learns_nothing_of_alices_tickets_by_any_method() {
    for revision in Revision::ALL {
        let (shared, empty) = (tracker(), tracker());
        let [mut alice, mut bob, mut bob_alone] =
            [(&shared, "alice"), (&shared, "bob"), (&empty, "bob")]
                .map(|(server, id)| Client(server.connect(writer(id), revision, &[])));
        let opened = alice.call("open", json!({ "title": "Urgent: resign quietly" })).text();
        let id = serde_json::from_str::<Value>(&opened).unwrap()["id"].to_string();
        let uri = format!("ticket://{id}");
        alice.subscribe(&uri);

        assert_eq!(pry(&mut bob, &id), pry(&mut bob_alone, &id));
        assert!(alice.read(&uri).text().contains(r#""is_open":true"#));
        assert!(alice.call("close", json!({ "id": id })).is_ok());
        assert_eq!(alice.notifications().last().unwrap()["params"]["uri"], uri);
        assert_eq!(bob.notifications(), bob_alone.notifications());
        assert_eq!(alice.request("resources/list", json!({})).result()["resources"][0]["uri"], uri);
    }
}

#[test]
fn a_report_that_is_added_to_the_file_becomes_a_tool() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "[]").unwrap();
    let alice =
        std::cell::RefCell::new(with_reports(file.path()).connect(writer("alice"), R5, &[]));
    let call = |tool, arguments| alice.borrow_mut().call(tool, arguments);
    call("open", json!({ "title": "The lift is stuck" }));
    assert_fails_with(&call("lifts", json!({})), "unknown tool");
    std::fs::write(
        &file,
        json!([{ "name": "lifts", "description": "", "words": "lift" }]).to_string(),
    )
    .unwrap();
    eventually(|| !alice.borrow_mut().notifications().is_empty());
    assert!(call("lifts", json!({})).text().contains("is stuck"));
}
