//! Server-side features: advertised when used, and sent only to those who opted in.

use mcp_caps::{Instance, Limits, Typed};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Notify;

use crate::support::*;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Language {
    Rust,
    Ruby,
    Go,
}

struct Busy;

#[server]
impl Busy {
    #[tool]
    fn work(log: &Log, progress: &Progress) {
        log.debug("detail");
        log.warn(json!({ "disk": "low" }));
        for done in [0, 1, 1, 0] {
            progress.report(done, 2);
        }
        progress.report_with(2, None, "last");
    }

    #[tool(disabled)]
    fn secret() {}

    #[tool]
    fn switch(name: &str, on: bool, tools: &ToolsChanged) -> Result<()> {
        if on { tools.enable(name) } else { tools.disable(name) }
    }

    #[tool]
    fn touch(
        uri: String,
        updates: &ResourceUpdates,
        resources: &ResourcesChanged,
        prompts: &PromptsChanged,
    ) {
        updates.notify(uri);
        resources.notify();
        prompts.notify();
    }

    #[prompt]
    fn review(
        _language: Language,
        #[arg(complete = Self::files)] _file: String,
        _plain: Option<String>,
    ) {
    }

    #[resource("page://{book}/{+page}", list = pages)]
    fn page(#[arg(complete = numbers)] book: String, page: String) -> String {
        book + &page
    }

    async fn files(&self, typed: &Typed) -> Result<Vec<String>> {
        Ok(vec![format!("{}.{}", &**typed, typed.argument("language").unwrap_or("txt"))])
    }
}

fn numbers(_: &str) -> Vec<String> {
    (0..150).map(|it| it.to_string()).collect()
}

fn pages() -> Vec<Instance> {
    vec![Instance::new(["a/b c", "d/e f"]).title("First")]
}

fn methods(client: &mut Client) -> Vec<String> {
    let all = client
        .notifications()
        .iter()
        .map(|it| it["method"].as_str().unwrap().replace("notifications/", ""));
    let mut methods: Vec<String> = all.filter(|it| it != "subscriptions/acknowledged").collect();
    methods.sort();
    methods
}

#[test]
fn each_feature_is_advertised_by_the_handler_that_takes_it() {
    let mut expected = json!({
        "tools": { "listChanged": true },
        "prompts": { "listChanged": true },
        "resources": { "listChanged": true, "subscribe": true },
        "logging": {},
    });
    assert_eq!(*connect(Busy, R1, &[]).advertised(), expected);
    expected["completions"] = json!({});
    for revision in [R2, R3, R4, R5] {
        assert_eq!(*connect(Busy, revision, &[]).advertised(), expected);
    }
}

#[test]
fn a_server_with_no_completer_does_not_advertise_completions() {
    struct Plain;
    #[server]
    impl Plain {
        #[tool]
        fn pick(_language: Language) {}

        #[resource("plain://{name}")]
        fn page(_name: String) {}
    }
    assert_eq!(*connect(Plain, R4, &[]).advertised(), json!({ "tools": {}, "resources": {} }));
}

#[test]
fn logs_and_progress_arrive_before_the_result() {
    for revision in Revision::ALL {
        let mut client = connect(Busy, revision, &[]);
        client.request("tools/call", json!({ "name": "work", "_meta": { "progressToken": 0 } }));
        assert_eq!(
            client.logs(),
            [
                &json!({ "level": "debug", "data": "detail" }),
                &json!({ "level": "warning", "data": { "disk": "low" } })
            ]
        );
        let progress = client.progress();
        assert_eq!(
            progress.iter().map(|it| it["progress"].as_f64().unwrap()).collect::<Vec<_>>(),
            [0.0, 1.0, 2.0]
        );
        assert_eq!(
            (&progress[0]["progressToken"], progress[2].get("message").is_some()),
            (&json!(0), revision >= R2)
        );
    }
}

#[test]
fn nothing_is_sent_that_the_client_did_not_opt_in_to() {
    for revision in [R4, R5] {
        let mut raw = Raw::open(Busy, revision, &[]);
        assert!(raw.ask("tools/call", json!({ "name": "work" })).get("result").is_some());
        let mut params = json!({ "name": "work" });
        if revision == R4 {
            assert_eq!(
                raw.ask("logging/setLevel", json!({ "level": "info" }))["result"],
                json!({})
            );
        } else {
            raw.ask("tools/call", json!({ "name": "touch", "arguments": { "uri": "page://a/b" } }));
            params["_meta"]["io.modelcontextprotocol/logLevel"] = "info".into();
        }
        raw.send(1, "tools/call", params);
        let rest = raw.finish();
        assert_eq!((rest.len(), &rest[0]["params"]["level"]), (2, &json!("warning")));
    }
}

#[test]
fn changes_reach_those_who_listen() {
    for revision in Revision::ALL {
        let mut client = connect(Busy, revision, &[]);
        client.subscribe("page://a/my%20page");
        client.call("touch", json!({ "uri": "page://a/other" }));
        assert_eq!(methods(&mut client), ["prompts/list_changed", "resources/list_changed"]);
        client.call("touch", json!({ "uri": "page://a/my page" }));
        let updated = client
            .notifications()
            .iter()
            .find(|it| it["method"] == "notifications/resources/updated");
        assert_eq!(updated.unwrap()["params"]["uri"], "page://a/my%20page");
    }
    let mut client = connect(Busy, R4, &[]);
    client.subscribe("page://a/b");
    client.request("resources/unsubscribe", json!({ "uri": "page://a/b" }));
    client.call("touch", json!({ "uri": "page://a/b" }));
    assert!(!methods(&mut client).contains(&"resources/updated".into()));
}

#[test]
fn subscriptions_have_a_limit() {
    let server = || Server::new(Busy).limits(Limits { subscriptions: 1, ..Limits::default() });
    let mut client = connect(server(), R4, &[]);
    client.subscribe("page://a/1");
    assert_fails_with(
        &client.request("resources/subscribe", json!({ "uri": "page://a/2" })),
        "limit of 1 subscribed URIs",
    );
    let listen = json!({ "notifications": { "toolsListChanged": true } });
    assert_fails_with(
        &connect(server(), R5, &[]).request("subscriptions/listen", listen),
        "limit of 1 subscription streams",
    );
}

#[test]
fn handlers_are_switched_at_run_time() {
    for revision in [R4, R5] {
        let mut client = connect(Busy, revision, &[]);
        let is_served = |client: &mut Client| {
            (
                client.tools().iter().any(|it| it["name"] == "secret"),
                client.call("secret", json!({})).is_ok(),
            )
        };
        assert_eq!(is_served(&mut client), (false, false));
        for _ in 0..2 {
            client.call("switch", json!({ "name": "secret", "on": true }));
        }
        assert_eq!(
            (is_served(&mut client), methods(&mut client)),
            ((true, true), vec!["tools/list_changed".into()])
        );
        client.call("switch", json!({ "name": "secret", "on": false }));
        assert_eq!(is_served(&mut client), (false, false));
        assert_fails_with(
            &client.call("switch", json!({ "name": "secrte", "on": true })),
            "did you mean `secret`",
        );
    }
}

#[test]
fn a_background_job_announces_changes_and_shows_in_the_manifest() {
    struct Watcher(std::sync::Arc<Notify>);
    #[server]
    impl Watcher {
        #[background]
        async fn watch(&self, updates: &ResourceUpdates) {
            self.0.notified().await;
            updates.notify("file://log");
        }
    }
    for revision in [R4, R5] {
        let change = std::sync::Arc::new(Notify::new());
        let mut client = connect(Watcher(change.clone()), revision, &[]);
        assert_eq!(*client.advertised(), json!({ "resources": { "subscribe": true } }));
        client.subscribe("file://log");
        change.notify_one();
        assert_eq!(methods(&mut client), ["resources/updated"]);
    }
    assert_eq!(Watcher::MANIFEST.saved().unwrap().handlers[0].features, ["resources.subscribe"]);
}

#[test]
fn arguments_are_completed_by_a_function_or_from_their_enum() {
    for revision in Revision::ALL {
        let mut client = connect(Busy, revision, &[]);
        let mut complete = |reference: &Value, name, value| {
            let params = json!({ "ref": reference, "argument": { "name": name, "value": value }, "context": { "arguments": { "language": "go" } } });
            client.request("completion/complete", params)
        };
        let prompt = json!({ "type": "ref/prompt", "name": "review" });
        assert_eq!(
            complete(&prompt, "language", "R").result()["completion"]["values"],
            json!(["rust", "ruby"])
        );
        assert_eq!(
            complete(&prompt, "file", "main").result()["completion"]["values"],
            json!(["main.go"])
        );
        assert_eq!(complete(&prompt, "plain", "").result()["completion"]["values"], json!([]));
        assert_fails_with(&complete(&prompt, "fiel", ""), "did you mean `file`");
        let many = complete(
            &json!({ "type": "ref/resource", "uri": "page://{book}/{+page}" }),
            "book",
            "",
        )
        .result()["completion"]
            .clone();
        assert_eq!(
            (many["values"].as_array().unwrap().len(), &many["total"], &many["hasMore"]),
            (100, &json!(150), &json!(true))
        );
    }
}

#[test]
fn a_template_lists_instances_that_can_be_read() {
    let mut client = connect(Busy, R4, &[]);
    let listed = client.request("resources/list", json!({})).result()["resources"].clone();
    assert_eq!(
        listed,
        json!([{ "uri": "page://a%2Fb%20c/d/e%20f", "name": "a/b c/d/e f", "title": "First" }])
    );
    assert_eq!(client.read(listed[0]["uri"].as_str().unwrap()).text(), "a/b cd/e f");
}
