//! What is granted, and that nothing changes it afterwards.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use mcp_caps::{Negotiation, clients};

use crate::support::*;

#[derive(Default)]
struct Probe {
    bodies_run: AtomicUsize,
}

#[server]
impl Probe {
    #[tool]
    fn granted(session: &Session) -> String {
        session.capabilities().iter().map(Capability::name).collect::<Vec<_>>().join(" ")
    }

    #[tool]
    fn client(session: &Session) -> String {
        format!(
            "{:?} on {}",
            session.client_name().zip(session.client_version()),
            session.revision()
        )
    }

    #[tool]
    fn needs(&self, _: &SamplingTools, _: &Elicitation, _: &Roots) {
        self.bodies_run.fetch_add(1, SeqCst);
    }

    #[prompt(name = "needs")]
    fn needs_prompt(_: &Roots) {}

    #[resource("probe://needs")]
    fn needs_resource(_: &Roots) {}

    #[tool]
    async fn falls_back(llm: &Maybe<Sampling>) -> Result<String> {
        match llm.check() {
            Some(llm) => llm.complete("Hello").await,
            None => Ok("fallback".into()),
        }
    }

    #[tool]
    async fn requires_late(roots: &Maybe<Roots>) -> Result<usize> {
        Ok(roots.require()?.list().await?.len())
    }
}

fn granted(revision: Revision, capabilities: Value) -> String {
    declaring(Probe::default(), revision, capabilities).call("granted", json!({})).text()
}

#[test]
fn each_revision_grants_what_it_has() {
    let tasks = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
    let apps =
        |mime| json!({ "extensions": { "io.modelcontextprotocol/ui": { "mimeTypes": [mime] } } });
    let table = [
        (R1, json!({ "roots": { "listChanged": true } }), "roots roots.listChanged"),
        (R4, json!({ "roots": { "listChanged": false } }), "roots"),
        (R5, json!({ "roots": { "listChanged": true } }), "roots"),
        (R3, json!({ "sampling": { "tools": {} } }), "sampling sampling.context"),
        (R4, json!({ "sampling": {} }), "sampling"),
        (
            R5,
            json!({ "sampling": { "tools": {}, "context": {} } }),
            "sampling sampling.tools sampling.context",
        ),
        (R2, json!({ "elicitation": {} }), ""),
        (R3, json!({ "elicitation": { "url": {} } }), "elicitation.form"),
        (R4, json!({ "elicitation": {} }), "elicitation.form"),
        (R4, json!({ "elicitation": { "url": {} } }), "elicitation.url"),
        (R4, json!({ "elicitation": { "voice": {} } }), ""),
        (R5, json!({ "elicitation": { "form": null, "url": {} } }), "elicitation.url"),
        (R4, json!({ "sampling": null, "roots": false, "elicitation": null }), ""),
        (R4, json!({ "sampling": true, "roots": true }), "roots sampling"),
        (R5, json!({ "sampling": true, "roots": false }), "sampling"),
        (R4, tasks.clone(), ""),
        (R4, json!({ "tasks": { "list": {} } }), ""),
        (R5, tasks, "extensions.io.modelcontextprotocol/tasks"),
        (R3, apps("text/html;profile=mcp-app"), "extensions.io.modelcontextprotocol/ui"),
        (R5, apps("text/plain"), ""),
    ];
    for (revision, declared, expected) in table {
        assert_eq!(granted(revision, declared.clone()), expected, "{revision} {declared}");
    }
}

#[test]
fn every_captured_client_connects_and_matches_its_profile() {
    let captured: Vec<Value> = serde_json::from_str(include_str!("captured_clients.json")).unwrap();
    let mut profiles = clients::ALL.iter();
    for client in &captured {
        let revision = Revision::from_date(client["protocolVersion"].as_str().unwrap()).unwrap();
        assert_eq!(
            granted(revision, client["capabilities"].clone()),
            client["granted"],
            "{client}"
        );
        if client["hasProfile"] == true {
            let profile = profiles.next().unwrap();
            let wire = Negotiation::new(revision, client["capabilities"].clone());
            assert_eq!(
                (profile.name(), profile.revision()),
                (client["client"].as_str().unwrap(), revision)
            );
            assert_eq!(
                (profile.granted(), profile.negotiation().granted()),
                (wire.granted(), wire.granted())
            );
            assert_eq!(
                profile.negotiation().declared()["experimental"],
                client["capabilities"]["experimental"]
            );
        }
    }
    assert!(profiles.next().is_none());
}

#[test]
fn initialize_agrees_on_the_requested_revision_or_the_newest_with_a_handshake() {
    for (requested, agreed) in [R1, R2, R3, R4]
        .map(|it| (it.as_str(), it))
        .into_iter()
        .chain([("2099-01-01", R4), ("2026-07-28", R4)])
    {
        let reply = Raw::unopened(Probe::default(), agreed, &[])
            .ask("initialize", initialize(requested, json!({})));
        assert_eq!(reply["result"]["protocolVersion"], agreed.as_str());
    }
}

#[test]
fn a_handshake_is_final() {
    let mut raw = Raw::open(Probe::default(), R3, &[Capability::Roots]);
    let again = raw.ask("initialize", initialize("2025-11-25", json!({ "sampling": {} })));
    assert_eq!(again["result"]["protocolVersion"], "2025-06-18");
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "sampling": {} },
    });
    let reply = raw.ask("tools/call", json!({ "name": "granted", "_meta": meta }));
    assert_eq!(
        reply["result"],
        json!({ "content": [{ "type": "text", "text": "roots" }], "isError": false })
    );
    assert!(
        raw.ask("prompts/list", json!({ "_meta": meta }))["result"].get("resultType").is_none()
    );
}

#[test]
fn nothing_is_carried_from_one_stateless_request_to_the_next() {
    let mut raw = Raw::open(Probe::default(), R5, &[Capability::Sampling]);
    assert_eq!(text(&raw.ask("tools/call", json!({ "name": "granted" }))), "sampling");
    raw.capabilities = json!({});
    assert_eq!(text(&raw.ask("tools/call", json!({ "name": "granted" }))), "");
    raw.wire.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "granted" } }));
    assert_eq!(raw.next()["error"]["code"], -32602);
}

#[test]
fn an_unknown_stateless_revision_is_told_the_known_ones() {
    let raw = Raw::open(Probe::default(), R5, &[]);
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2099-01-01", "io.modelcontextprotocol/clientCapabilities": {} });
    raw.wire.send(
        &json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": { "_meta": meta } }),
    );
    let error = &raw.next()["error"];
    assert_eq!(
        (&error["code"], &error["data"]["supported"]),
        (&json!(-32022), &json!(Revision::ALL.map(Revision::as_str)))
    );
}

#[test]
fn methods_belong_to_their_era() {
    let mut raw = Raw::open(Probe::default(), R5, &[]);
    for method in ["initialize", "ping", "logging/setLevel", "resources/subscribe"] {
        assert_eq!(raw.ask(method, json!({}))["error"]["code"], -32601, "{method}");
    }
    let listen = Raw::open(Probe::default(), R4, &[])
        .ask("subscriptions/listen", json!({ "notifications": {} }));
    assert_eq!(
        listen["error"]["message"],
        "revision 2025-11-25 has no method `subscriptions/listen`"
    );
    assert_eq!(listen["error"]["code"], -32601);
}

#[test]
fn a_probe_and_a_stray_notification_do_not_spoil_the_handshake() {
    let mut raw = Raw::open(Probe::default(), R5, &[]);
    assert!(raw.ask("server/discover", json!({}))["result"]["supportedVersions"].is_array());
    raw.wire.send(&json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }));
    raw.revision = R4;
    raw.send(1, "initialize", initialize("2025-11-25", json!({ "roots": {} })));
    raw.call(2, "client", json!({}));
    let replies = raw.finish();
    assert_eq!(
        text(replies.iter().find(|it| it["id"] == 2).unwrap()),
        r#"Some(("raw", "0")) on 2025-11-25"#
    );
}

#[test]
fn a_missing_capability_is_refused_before_the_body_and_nothing_is_asked() {
    let probe = Arc::new(Probe::default());
    for revision in Revision::ALL {
        let mut client = connect(Server::shared(probe.clone()), revision, &[Capability::Roots]);
        let refused = client.call("needs", json!({}));
        assert_fails_with(&refused, "sampling.tools, elicitation.form");
        if revision == R5 {
            assert_eq!(refused.error_code(), Some(-32021));
            let required = json!({ "sampling": { "tools": {} }, "elicitation": { "form": {} } });
            assert_eq!(refused.error()["data"]["requiredCapabilities"], required);
        } else {
            assert_eq!(refused.result()["isError"], true);
        }

        let mut client = connect(Probe::default(), revision, &[]);
        for refused in [client.prompt("needs", json!({})), client.read("probe://needs")] {
            assert_eq!(refused.error_code(), Some(if revision == R5 { -32021 } else { -32600 }));
        }
        let late = client.call("requires_late", json!({}));
        assert_fails_with(&late, "roots");
        assert_eq!(late.error_code(), (revision == R5).then_some(-32021));
        assert_eq!(client.call("falls_back", json!({})).text(), "fallback");
        assert!(client.questions().is_empty());
    }
    assert_eq!(probe.bodies_run.load(SeqCst), 0);
}

#[test]
fn a_refusal_says_when_the_revision_is_the_cause() {
    let refused =
        connect(Probe::default(), R2, &[Capability::Elicitation]).call("needs", json!({}));
    assert_fails_with(
        &refused,
        "elicitation.form (declared, but revision 2025-03-26 does not have it)",
    );
}
