//! Methods and notifications of an extension of the user's own.

use std::sync::{Arc, Mutex};

use mcp_caps::{
    ExtensionId, ExtensionSettings,
    middleware::{Call, Next, from_fn},
};

use crate::support::*;

#[derive(serde::Deserialize)]
struct Search {}

impl ExtensionSettings for Search {
    const ID: ExtensionId = ExtensionId::Extension("com.example/search");
}

#[derive(Default)]
struct Index(Mutex<Vec<String>>);

#[server]
impl Index {
    #[method("com.example/find")]
    fn find(#[arg(min = 1)] limit: u8, search: &Extension<Search>) -> Result<Value> {
        search.notify("com.example/found", json!({ "so_far": 0 }))?;
        Ok(json!({ "found": limit }))
    }

    #[method("com.example/forget")]
    async fn forget(user: &Elicitation) -> Result<u8> {
        user.confirm("Forget all?").await.map(|()| 7)
    }

    #[notification("com.example/seen")]
    fn seen(&self, what: String, _: &Extension<Search>) {
        self.0.lock().unwrap().push(what);
    }
}

struct Outer {
    index: Arc<Index>,
}

#[server(mount(index: Index))]
impl Outer {}

fn with_search() -> Value {
    json!({ "elicitation": {}, "extensions": { "com.example/search": {} } })
}

#[test]
fn a_method_is_gated_checked_and_layered_like_a_tool() {
    for revision in [R4, R5] {
        let names = Arc::new(Mutex::new(Vec::new()));
        let seen = names.clone();
        let layer = from_fn(move |call: Call, next: Next| {
            seen.lock().unwrap().push(call.name().to_owned());
            next.run(call)
        });
        let server = Server::new(Outer { index: Arc::default() }).layer(layer);
        // The protocol's schema does not know the notification.
        let mut client = mcp_caps::testing::TestClient::on(
            wire(server.clone()),
            mcp_caps::Negotiation::new(revision, with_search()),
        );
        assert_eq!(client.method("com.example/find", json!({ "limit": 3 })).result()["found"], 3);
        assert_eq!(client.notifications()[0]["params"], json!({ "so_far": 0 }));
        assert_eq!(
            client.method("com.example/find", json!({ "limit": 0 })).error_code(),
            Some(-32602)
        );
        assert_eq!(
            client.answer(Answer::yes()).method("com.example/forget", json!({})).result()["result"],
            7
        );
        assert_eq!(client.method("com.example/seen", json!({})).error_code(), Some(-32601));
        assert_eq!(
            *names.lock().unwrap(),
            ["com.example/find", "com.example/find", "com.example/forget"]
        );

        let refusal =
            connect(server, revision, &[]).method("com.example/find", json!({ "limit": 3 }));
        assert_eq!(refusal.error_code(), Some(if revision == R5 { -32021 } else { -32600 }));
    }
}

#[test]
fn a_notification_runs_only_if_its_guards_hold() {
    for (revision, capabilities, expected) in
        [(R4, with_search(), 1), (R5, with_search(), 1), (R4, json!({}), 0), (R5, json!({}), 0)]
    {
        let index = Arc::new(Index::default());
        let mut raw = Raw::unopened(Server::shared(index.clone()), revision, &[]);
        raw.capabilities = capabilities;
        let mut raw = raw.opened();
        for params in [json!({ "what": "it" }), json!({ "wrong": 1 })] {
            let mut message = raw.message(0, "com.example/seen", params);
            message.as_object_mut().unwrap().remove("id");
            raw.wire.send(&message);
        }
        assert_eq!((raw.finish(), index.0.lock().unwrap().len()), (Vec::new(), expected));
    }
}

#[test]
fn the_manifest_has_them_under_their_own_names() {
    let saved = Server::new(Outer { index: Arc::default() }).manifest().unwrap();
    let reopened = mcp_caps::manifest::SavedManifest::from_json(&saved.to_json()).unwrap();
    let rows: Vec<_> = reopened
        .handlers
        .iter()
        .map(|it| format!("{} {} {}", it.kind, it.name, it.required[0]))
        .collect();
    assert_eq!(rows[0], "method com.example/find extensions.com.example/search");
    assert_eq!(rows[2], "notification com.example/seen extensions.com.example/search");
}
