//! The protocol's rarer fields, each on the revisions that have it.

use std::time::{Duration, UNIX_EPOCH};

use mcp_caps::{Caller, Icon, Instance, ModelTool};

use crate::support::*;

struct Shelf;

#[server(
    description = "Keeps books.",
    website = "https://example.com",
    icon("https://example.com/i.svg", mime = "image/svg+xml", sizes = "any 48x48", theme = "dark")
)]
impl Shelf {
    #[resource("shelf://index", size = 5, modified = "2026-07-28T09:00:00Z")]
    fn index() -> &'static str {
        "Index"
    }

    #[resource("shelf://{name}", list = books)]
    fn book(name: String) -> String {
        name
    }

    #[prompt]
    fn review(#[arg(title = "The book")] name: String) -> String {
        name
    }

    #[tool]
    fn find(log: &Log, progress: &Progress) -> Content {
        log.named("catalog").info("looking");
        [f64::NAN, 0.25, 0.125]
            .into_iter()
            .for_each(|done| progress.report_fraction(done, 1.0, ""));
        let link = Content::link("shelf://a", "a")
            .link_title("A")
            .link_description("The first")
            .link_mime("text/plain")
            .link_size(1);
        link.link_icon(Icon::new("data:,").for_light_theme()).modified(UNIX_EPOCH)
    }

    #[tool]
    async fn research(llm: &Sampling, tools: &SamplingTools) -> Result<String> {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        struct Nothing {}
        let tool = ModelTool::new("look", "Look.", async |_: Nothing| Ok("seen"));
        llm.complete("Look it up")
            .tool(tools, tool)
            .require_tool(tools)
            .metadata("user", "ada")
            .await
    }

    #[tool]
    async fn borrow(user: &UrlElicitation) -> Result<()> {
        Err(user.retry_after("Get a card", "https://example.com/card").await?)
    }
}

fn books(caller: Option<&Caller>) -> Vec<Instance> {
    let book = Instance::new([caller.map_or("a", Caller::id)]);
    vec![book.mime("text/markdown").size(9).modified(UNIX_EPOCH + Duration::from_secs(60))]
}

#[test]
fn listings_have_each_field_from_the_revision_that_added_it() {
    for revision in Revision::ALL {
        let mut client = connect(Shelf, revision, &[]);
        let first = &client.transcript()[0].1["result"];
        let info = first
            .get("serverInfo")
            .unwrap_or(&first["_meta"]["io.modelcontextprotocol/serverInfo"])
            .clone();
        let icon = json!({ "src": "https://example.com/i.svg", "mimeType": "image/svg+xml", "sizes": ["any", "48x48"], "theme": "dark" });
        let since = |first, value: Value| if revision >= first { value } else { Value::Null };
        assert_eq!(
            [&info["description"], &info["websiteUrl"], &info["icons"][0]],
            [json!("Keeps books."), json!("https://example.com"), icon]
                .map(|it| since(R4, it))
                .each_ref()
        );
        let resources = client.request("resources/list", json!({})).result()["resources"].clone();
        assert_eq!(
            json!([resources[0]["size"], resources[1]["size"], resources[1]["mimeType"]]),
            json!([5, 9, "text/markdown"])
        );
        for (at, time) in ["2026-07-28T09:00:00Z", "1970-01-01T00:01:00Z"].into_iter().enumerate() {
            assert_eq!(resources[at]["annotations"]["lastModified"], since(R3, time.into()));
        }
        assert_eq!(
            client.request("prompts/list", json!({})).result()["prompts"][0]["arguments"][0]["title"],
            since(R3, "The book".into())
        );
    }
}

#[test]
fn links_logs_and_progress_have_their_details() {
    let mut client = connect(Shelf, R5, &[]);
    let expected = json!({
        "type": "resource_link", "uri": "shelf://a", "name": "a", "title": "A", "description": "The first", "mimeType": "text/plain", "size": 1,
        "icons": [{ "src": "data:,", "theme": "light" }], "annotations": { "lastModified": "1970-01-01T00:00:00Z" },
    });
    assert_eq!(client.call("find", json!({})).result()["content"][0], expected);
    assert_eq!(client.logs()[0]["logger"], "catalog");
    assert_eq!(client.progress().iter().map(|it| &it["progress"]).collect::<Vec<_>>(), [0.25]);
    assert_eq!(connect(Shelf, R1, &[]).call("find", json!({})).text(), "a: shelf://a (The first)");
}

#[test]
fn a_tool_is_required_of_the_model_in_the_first_round_alone() {
    let mut client = connect(Shelf, R4, &[Capability::Sampling, Capability::SamplingTools]);
    client.answer(Answer::tool_use("look", &json!({}))).answer(Answer::text("Found"));
    assert_eq!(client.call("research", json!({})).text(), "Found");
    let asked: Vec<_> = client
        .questions()
        .iter()
        .map(|it| json!([it["params"]["toolChoice"]["mode"], it["params"]["metadata"]["user"]]))
        .collect();
    assert_eq!(asked, [json!(["required", "ada"]), json!(["auto", "ada"])]);
}

#[test]
fn a_page_that_must_come_first_is_error_32042_or_else_a_question() {
    let mut old = connect(Shelf, R4, &[Capability::UrlElicitation]);
    let error = old.call("borrow", json!({})).error().clone();
    let page = &error["data"]["elicitations"][0];
    assert_eq!(
        json!([error["code"], page["url"], page["elicitationId"].is_string()]),
        json!([-32042, "https://example.com/card", true])
    );
    let mut new = connect(Shelf, R5, &[Capability::UrlElicitation]);
    assert_fails_with(&new.answer(Answer::yes()).call("borrow", json!({})), "call again");
}

#[test]
fn lists_are_public_on_request_unless_they_can_vary_by_caller() {
    let hints = |server: Server| {
        let mut client = connect(server, R5, &[]);
        ["server/discover", "tools/list", "resources/list"].map(|it| {
            let result = client.request(it, json!({})).result().clone();
            format!("{} {}", result["cacheScope"].as_str().unwrap(), result["ttlMs"])
        })
    };
    let public = Server::new(Shelf).public_lists().cache_discovery_for(Duration::from_secs(2));
    assert_eq!(hints(Server::new(Shelf)), ["private 0"; 3]);
    assert_eq!(hints(public.clone()), ["public 2000", "public 0", "private 0"]);
    assert_eq!(hints(public.hide_unusable())[1], "private 0");
}

#[test]
#[should_panic = "the icon `logo.png` is not a URI"]
fn an_icon_from_a_constant_is_checked_at_the_start() {
    const LOGO: &str = "logo.png";
    struct Branded;
    #[server(icon = LOGO)]
    impl Branded {}
    connect(Branded, R5, &[]);
}
