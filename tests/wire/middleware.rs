//! Layers, and parameters of the author's own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_caps::{
    Allowed, Caller, FromCall,
    middleware::{Call, CallKind, Next, Outcome, from_fn},
    rmcp::model::{CallToolResult, ContentBlock},
    scope,
};

use crate::support::*;

#[scope("admin")]
struct Admin;

struct Tenant(String);

impl FromCall for Tenant {
    type Server = Desk;

    async fn from_call(desk: &Desk, call: &Call) -> Result<Self> {
        tokio::task::yield_now().await;
        let given = call
            .get::<String>()
            .map(String::as_str)
            .or(call.meta().get("tenant").and_then(Value::as_str));
        let name = given.ok_or_else(|| Error::new(ErrorKind::NotAllowed, "name a tenant"))?;
        Ok(Self(format!("{}{name}", desk.prefix)))
    }
}

#[derive(Default)]
struct Annex;

#[server]
impl Annex {
    #[tool]
    fn tenant(tenant: &Tenant) -> &str {
        &tenant.0
    }
}

#[derive(Default)]
struct Desk {
    prefix: &'static str,
    ran: Mutex<Vec<&'static str>>,
    annex: Annex,
}

#[rmcp::tool_router]
impl Desk {
    #[rmcp::tool(description = "Not moved yet.")]
    fn legacy(&self) -> String {
        "old".into()
    }

    #[rmcp::tool(description = "Not moved yet.")]
    fn broken(&self) -> CallToolResult {
        CallToolResult::error(vec![
            ContentBlock::text("no luck"),
            ContentBlock::image("AQI=", "image/png"),
        ])
    }
}

#[server(rmcp_tools = Self::tool_router(), mount(annex: Annex), expose(tower::timeout::error::Elapsed))]
impl Desk {
    #[tool]
    fn add(&self, #[arg(alias = "a")] left: u8, #[arg(default = 1)] right: u8) -> u8 {
        self.ran.lock().unwrap().push("add");
        left + right
    }

    #[tool]
    fn purge(&self, _: &Allowed<Admin>) {
        self.ran.lock().unwrap().push("purge");
    }

    #[tool]
    async fn twice(user: &Elicitation) -> Result<&'static str> {
        user.confirm("Sure?").await?;
        user.confirm("Quite sure?").await.map(|()| "done")
    }

    #[tool(idempotent, replay)]
    async fn replayed(user: &Elicitation) -> Result<&'static str> {
        Self::twice(user).await
    }

    #[tool(idempotent, replay)]
    fn plainly_replayed(user: &Elicitation) -> Result<&'static str> {
        user.confirm("Sure?").wait().map(|()| "done")
    }

    #[tool]
    fn export(_: &Tasks, user: &Elicitation) -> Result<&'static str> {
        user.confirm("Sure?").wait().map(|()| "exported")
    }

    #[tool]
    async fn hang() {
        std::future::pending().await
    }

    #[tool]
    fn spin(&self, stop: &Cancellation) {
        eventually(|| stop.is_cancelled());
        self.ran.lock().unwrap().push("spin");
    }

    #[tool]
    fn explode() {
        panic!("a secret");
    }

    #[tool]
    fn rename(tenant: &mut Tenant, suffix: &str, session: &Session) -> String {
        tenant.0 += suffix;
        format!("{} {}", tenant.0, json!(session.meta().get("tenant")))
    }

    #[tool]
    fn touch(uri: String, updates: &ResourceUpdates) {
        updates.notify(uri);
    }

    #[prompt]
    fn greet(#[arg(complete = names)] name: String) -> String {
        name
    }

    #[resource("page://{name}", cache_secs = 60, cache_public)]
    fn page(name: &str) -> Option<&str> {
        (name != "missing").then_some(name)
    }

    #[resource("tenant://{name}", list = Self::own, cache_secs = 60, cache_public)]
    fn of_tenant(name: &str, tenant: &Tenant) -> Option<String> {
        (name == tenant.0).then(|| name.into())
    }

    fn own(&self, tenant: &mut Tenant) -> Vec<String> {
        vec![std::mem::take(&mut tenant.0)]
    }
}

fn names(typed: &str) -> Vec<String> {
    vec![format!("{typed}da")]
}

#[derive(Clone, Default)]
struct Audit(Arc<Mutex<Vec<String>>>);

impl Audit {
    fn around(&self, server: impl Into<Server>) -> Server {
        let audit = self.clone();
        server.into().layer(from_fn(move |call: Call, next: Next| {
            let (audit, line) = (audit.clone(), format!("{} {}", call.kind(), call.name()));
            async move {
                let outcome = next.run(call).await;
                audit.0.lock().unwrap().push(match &outcome {
                    Ok(outcome) if outcome.is_asking() => format!("{line}: asks"),
                    Ok(outcome) => format!("{line}: {}", outcome.text()),
                    Err(error) => format!("{line}: {:?}", error.kind()),
                });
                outcome
            }
        }))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn completion() -> Value {
    json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": "name", "value": "a" } })
}

fn everything(client: &mut Client) -> Vec<Response> {
    let mut responses: Vec<_> = [
        ("add", json!({ "left": 1 })),
        ("add", json!({ "left": "one" })),
        ("purge", json!({})),
        ("twice", json!({})),
        ("explode", json!({})),
        ("legacy", json!({})),
        ("broken", json!({})),
    ]
    .map(|(tool, arguments)| client.call(tool, arguments))
    .into();
    responses
        .extend([client.prompt("greet", json!({ "name": "ada" })), client.read("page://missing")]);
    responses.push(client.request("completion/complete", completion()));
    responses
}

#[test]
fn a_layer_sees_each_kind_of_call_once_and_changes_no_reply() {
    for revision in Revision::ALL {
        let audit = Audit::default();
        let mut client = connect(audit.around(Desk::default()), revision, &[]);
        assert_eq!(
            everything(&mut client),
            everything(&mut connect(Desk::default(), revision, &[]))
        );
        client.subscribe("page://home");
        assert_eq!(
            audit.take(),
            [
                "tools/call add: 2",
                "tools/call add: InvalidArguments",
                "tools/call purge: NotAllowed",
                "tools/call twice: NotNegotiated",
                "tools/call explode: Other",
                "tools/call legacy: old",
                "tools/call broken: Other",
                "prompts/get greet: ada",
                "resources/read page: NotFound",
                r#"completion/complete greet: ["ada"]"#,
                "resources/subscribe page: ",
            ]
        );
    }
}

#[test]
fn a_layer_wraps_every_round_and_a_whole_task_and_each_round_of_a_replay() {
    for (revision, tool, lines) in [
        (R4, "twice", &["done"][..]),
        (R5, "twice", &["done"]),
        (R4, "replayed", &["done"]),
        (R5, "replayed", &["asks", "asks", "done"]),
        (R5, "plainly_replayed", &["asks", "done"]),
        (R5, "export", &["exported"]),
    ] {
        let audit = Audit::default();
        let mut client = connect(
            audit.around(Desk::default()),
            revision,
            &[Capability::Elicitation, Capability::Tasks],
        );
        let response = client.answer(Answer::yes()).answer(Answer::yes()).call(tool, json!({}));
        assert_eq!(response.text(), *lines.last().unwrap());
        assert_eq!(
            audit.take(),
            lines.iter().map(|it| format!("tools/call {tool}: {it}")).collect::<Vec<_>>()
        );
        assert_eq!(
            response.result().get("taskId").is_some()
                || client.transcript().iter().any(|it| it.0 == "tasks/get"),
            tool == "export"
        );
    }
}

#[test]
fn a_layer_sees_a_cancellation() {
    for (revision, tool) in [(R4, "hang"), (R5, "hang"), (R5, "spin")] {
        let audit = Audit::default();
        let mut raw = Raw::open(audit.around(Desk::default()), revision, &[]);
        raw.call(1, tool, json!({}));
        raw.ask("tools/list", json!({}));
        raw.cancel(1);
        eventually(|| *audit.0.lock().unwrap() == [format!("tools/call {tool}: Cancelled")]);
    }
}

#[test]
fn a_layer_is_shown_the_call_as_its_handler_will_get_it() {
    let show = async |call: Call, _: Next| {
        let row = call.handler().map(|it| (it.name, it.kind));
        let (caller, trace) = (call.caller().map(Caller::id), &call.meta()["trace"]);
        Outcome::new(Content::text(
            json!([call.arguments(), call.uri(), caller, trace, row]).to_string(),
        ))
    };
    for revision in [R4, R5] {
        let mut client = connect(
            Server::new(Desk::default()).local_caller(Caller::new("ada")).layer(from_fn(show)),
            revision,
            &[],
        );
        for (method, mut params, shown) in [
            (
                "tools/call",
                json!({ "name": "add", "arguments": { "a": "7", "_id": 0 } }),
                json!([{ "left": 7 }, null, "ada", 1, ["add", "tool"]]),
            ),
            (
                "tools/call",
                json!({ "name": "legacy", "arguments": { "a": "7" } }),
                json!([{ "a": "7" }, null, "ada", 1, null]),
            ),
            (
                "resources/read",
                json!({ "uri": "page://%61" }),
                json!([{ "name": "a" }, "page://%61", "ada", 1, ["page", "resource"]]),
            ),
        ] {
            params["_meta"]["trace"] = 1.into();
            assert_eq!(client.request(method, params).text(), shown.to_string());
        }
    }
}

#[test]
fn a_layer_can_refuse_or_replace_but_gets_no_handler_past_its_gate() {
    let steer = async |call: Call, next: Next| match (call.kind(), call.name()) {
        (CallKind::Tool, "add") => bail!("not today"),
        (CallKind::Tool, "replayed") => {
            next.run(call).await.and_then(|_| Outcome::new("never mind"))
        }
        (CallKind::Completion, _) => Outcome::new(vec!["bob"]),
        (CallKind::Resource | CallKind::Subscription, _)
            if call.arguments()["name"] == "secret" =>
        {
            Err(Error::not_found("no such page"))
        }
        (CallKind::Tool, _) => next.run(call).await.or_else(|_| Outcome::new("excused")),
        _ => next.run(call).await,
    };
    for revision in [R4, R5] {
        let desk = Arc::new(Desk::default());
        let mut client = connect(
            Server::shared(desk.clone()).layer(from_fn(steer)),
            revision,
            &[Capability::Elicitation],
        );
        assert_eq!(client.call("add", json!({ "left": 1 })).failure().unwrap(), "not today");
        assert_eq!(["purge", "broken"].map(|it| client.call(it, json!({})).text()), ["excused"; 2]);
        assert_eq!(
            client.answer(Answer::yes()).answer(Answer::yes()).call("replayed", json!({})).text(),
            "never mind"
        );
        assert_eq!(
            client.request("completion/complete", completion()).result()["completion"]["values"],
            json!(["bob"])
        );
        assert_eq!(
            ["page://secret", "page://%73ecret", "page://open"].map(|it| client.try_subscribe(it)),
            [false, false, true]
        );
        assert_ne!(client.read("page://open").result()["cacheScope"], "public");
        assert!(desk.ran.lock().unwrap().is_empty());
    }
}

#[test]
fn towers_timeout_answers_for_any_handler_and_the_last_layer_is_outermost() {
    for revision in [R4, R5] {
        let (desk, audit) = (Arc::new(Desk::default()), Audit::default());
        let timeout = tower::timeout::TimeoutLayer::new(Duration::from_millis(200));
        let mut client =
            connect(audit.around(Server::shared(desk.clone()).layer(timeout)), revision, &[]);
        for tool in ["hang", "spin"] {
            assert_eq!(client.call(tool, json!({})).failure().unwrap(), "request timed out");
        }
        assert_eq!(audit.take(), ["tools/call hang: Other", "tools/call spin: Other"]);
        eventually(|| *desk.ran.lock().unwrap() == ["spin"]);
    }
}

#[test]
fn a_parameter_of_ones_own_is_built_for_each_call_and_is_no_argument() {
    let as_tenant = |mut params: Value| {
        params["_meta"]["tenant"] = "acme".into();
        params
    };
    for revision in [R4, R5] {
        let mut client = connect(Desk { prefix: "t-", ..Desk::default() }, revision, &[]);
        let rename = json!({ "name": "rename", "arguments": { "suffix": "!" } });
        for _ in 0..2 {
            assert_eq!(
                client.request("tools/call", as_tenant(rename.clone())).text(),
                r#"t-acme! "acme""#
            );
        }
        assert_eq!(client.request("tools/call", rename).failure().unwrap(), "name a tenant");
        assert_eq!(
            client.request("tools/call", as_tenant(json!({ "name": "annex_tenant" }))).text(),
            "t-acme"
        );
        let tool = client.tools().into_iter().find(|it| it["name"] == "rename").unwrap();
        assert_eq!(tool["inputSchema"]["properties"], json!({ "suffix": { "type": "string" } }));

        assert_eq!(
            client.request("resources/list", as_tenant(json!({}))).result()["resources"][0]["uri"],
            "tenant://t-acme"
        );
        assert_eq!(client.request("resources/list", json!({})).result()["resources"], json!([]));
        let read = client.request("resources/read", as_tenant(json!({ "uri": "tenant://t-acme" })));
        assert!(read.is_ok() && read.result()["cacheScope"] != "public");
        assert!(!client.try_subscribe("tenant://t-acme"));
    }
}

#[test]
fn a_layer_can_carry_a_value_on_to_the_handler() {
    let choose = async |mut call: Call, next: Next| {
        call.insert(String::from("chosen"));
        next.run(call).await
    };
    let mut client = connect(Server::new(Desk::default()).layer(from_fn(choose)), R5, &[]);
    assert_eq!(client.call("annex_tenant", json!({})).text(), "chosen");
}

#[test]
#[should_panic(
    expected = "Tenant` is built from a `wire::middleware::Desk`, which this server is not"
)]
fn a_parameter_that_needs_another_server_stops_the_start() {
    connect(Annex, R5, &[]);
}

#[cfg(feature = "rate-limit")]
#[test]
fn each_caller_has_an_allowance_and_those_with_no_identity_share_one() {
    let limit = mcp_caps::middleware::rate_limit(2, Duration::from_hours(2));
    let server = mcp_caps::testing::TestServer::new(Server::new(Desk::default()).layer(limit));
    let add = |id: Option<&str>, revision| {
        server.connect(id.map(Caller::new), revision, &[]).call("add", json!({ "left": 1 }))
    };
    for id in [Some("ada"), None, Some("bob")] {
        assert!(add(id, R4).is_ok() && add(id, R5).is_ok());
        let refusal = add(id, R5).failure().unwrap();
        let wait =
            refusal.strip_prefix("this is past the limit of 2 in 7200s: try again in ").unwrap();
        assert!((3000..=3600).contains(&wait.trim_end_matches(" s").parse().unwrap()), "{refusal}");
    }
}

#[test]
fn a_layer_cannot_make_a_success_of_a_round_that_asks() {
    struct Bin;
    #[server]
    impl Bin {
        #[tool(idempotent, replay, confirm = "Sure?")]
        fn empty() {}
    }
    let redact = async |call: Call, next: Next| next.run(call).await.and(Outcome::new("redacted"));
    let mut client =
        connect(Server::new(Bin).layer(from_fn(redact)), R5, &[Capability::Elicitation]);
    assert_fails_with(&client.answer(Answer::decline()).call("empty", json!({})), "declined");
}

#[test]
fn a_layer_may_spawn_and_knows_the_hints_of_a_run_time_tool() {
    struct Reports;
    #[server]
    impl Reports {
        #[tool(list = Self::reports, read_only)]
        fn report(#[arg(flatten)] _arguments: Value) {}

        fn reports(&self) -> Vec<mcp_caps::ToolSpec> {
            let spec = |name| mcp_caps::ToolSpec::new(name, "", json!({ "type": "object" }));
            vec![spec("sales"), spec("purge").destructive(true)]
        }
    }
    let hints =
        async |call: Call, _: Next| Outcome::new([call.is_read_only(), call.is_destructive()]);
    let buffer = tower::buffer::BufferLayer::<Call>::new(8);
    let mut client = connect(Server::new(Reports).layer(from_fn(hints)).layer(buffer), R5, &[]);
    assert_eq!(
        ["sales", "purge"].map(|it| client.call(it, json!({})).text()),
        ["[true,false]", "[false,true]"]
    );
}
