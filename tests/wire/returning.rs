//! Each kind of result gives the same in any wrapping, borrowed, or as rmcp's own type.

use std::borrow::Cow;

use rmcp::model::{
    CallToolResult, ContentBlock, GetPromptResult, PromptMessage, ReadResourceResult,
    ResourceContents, Role,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::support::*;

#[derive(Serialize, JsonSchema)]
struct Size {
    width: u8,
}

/// What a tool, a resource and a prompt give, without what names them.
fn given(server: impl Into<Server>) -> [Value; 3] {
    let mut client = connect(server, R5, &[]);
    let parts = [
        (client.call("tool", json!({})), "content"),
        (client.read("a://b"), "contents"),
        (client.prompt("prompt", json!({})), "messages"),
    ];
    parts.map(|(it, list)| {
        json!([it.result()[list], it.result()["structuredContent"], it.error_code()])
    })
}

macro_rules! returning {
    ($type:ty, $value:expr) => {{
        struct Returning;

        #[server]
        impl Returning {
            #[tool]
            fn tool() -> $type {
                $value
            }

            #[resource("a://b")]
            fn resource() -> $type {
                $value
            }

            #[prompt]
            fn prompt() -> $type {
                $value
            }
        }
        given(Returning)
    }};
}

macro_rules! every_wrapping {
    ($($name:ident: $type:ty = $value:expr, reads $member:literal: $read:expr;)*) => {$(
        #[test]
        fn $name() {
            let bare = returning!($type, $value);
            assert_eq!(bare[1][0][0][$member], json!($read));
            for (at, wrapped) in [
                returning!(Option<$type>, Some($value)),
                returning!(Result<$type>, Ok($value)),
                returning!(Reply<$type>, Reply::new($value)),
                returning!(Result<Option<$type>>, Ok(Some($value))),
                returning!(Option<Result<$type>>, Some(Ok($value))),
                returning!(Reply<Option<$type>>, Reply::new(Some($value))),
                returning!(Option<Reply<$type>>, Some(Reply::new($value))),
                returning!(Reply<Result<$type>>, Reply::new(Ok($value))),
                returning!(Result<Option<Reply<$type>>>, Ok(Some(Reply::new($value)))),
            ].iter().enumerate() {
                assert_eq!(*wrapped, bare, "wrapping {at}");
            }
            let nothing = returning!((), ());
            assert_eq!(returning!(Option<$type>, None), nothing);
            assert_eq!(returning!(Result<Option<Reply<$type>>>, Ok(None)), nothing);
        }
    )*};
}

every_wrapping! {
    text_composes: String = "a".into(), reads "text": "a";
    a_number_composes: u8 = 7, reads "text": "7";
    a_struct_composes: Size = Size { width: 1 }, reads "text": r#"{"width":1}"#;
    a_list_composes: Vec<u16> = vec![1, 2], reads "text": "[1,2]";
    bytes_compose: Vec<u8> = vec![1, 2], reads "blob": "AQI=";
    static_bytes_compose: &'static [u8] = &[1, 2], reads "blob": "AQI=";
    an_array_of_bytes_composes: [u8; 2] = [1, 2], reads "blob": "AQI=";
    content_composes: Content = Content::image([1, 2], "image/png"), reads "blob": "AQI=";
    contents_compose: Vec<Content> = vec!["a".into()], reads "text": "a";
    a_message_composes: Message = Message::assistant("a"), reads "text": "a";
    messages_compose: Vec<Message> = vec![Message::user("a")], reads "text": "a";
}

#[test]
fn rmcps_results_pass_through() {
    let content = returning!(Content, "a".into());
    assert_eq!(returning!(ContentBlock, ContentBlock::text("a")), content);
    assert_eq!(
        returning!(
            Result<CallToolResult>,
            Ok(CallToolResult::success(vec![ContentBlock::text("a")]))
        ),
        content
    );
    assert_eq!(
        returning!(
            GetPromptResult,
            GetPromptResult::new(vec![PromptMessage::new_text(Role::Assistant, "a")])
        ),
        returning!(Message, Message::assistant("a"))
    );
    let read = returning!(
        ReadResourceResult,
        ReadResourceResult::new(vec![ResourceContents::blob("AQI=", "a://b")])
    );
    assert_eq!(read[1][0][0]["blob"], "AQI=");
    let structured = returning!(CallToolResult, CallToolResult::structured(json!({ "a": 1 })));
    assert_eq!(structured[0][1], json!({ "a": 1 }));

    #[tool]
    fn fail() -> Option<CallToolResult> {
        Some(CallToolResult::error(vec![ContentBlock::text("no luck")]))
    }
    struct Failing;
    #[server(include(fail))]
    impl Failing {}
    let mut client = connect(Failing, R4, &[]);
    assert_eq!(client.call("fail", json!({})).failure().unwrap(), "no luck");
    assert_eq!(client.tools()[0].get("outputSchema"), None);
}

#[derive(Serialize, JsonSchema)]
struct Row<'a> {
    name: &'a str,
}

struct Store {
    names: Vec<String>,
    logo: Vec<u8>,
}

#[server]
impl Store {
    #[tool]
    fn first(&self) -> &str {
        &self.names[0]
    }

    #[tool]
    async fn find(&self, start: &str) -> Result<Vec<Row<'_>>> {
        (!start.is_empty()).ok_or("give a start")?;
        Ok(self.names.iter().filter(|it| it.starts_with(start)).map(|name| Row { name }).collect())
    }

    #[tool]
    fn shout<'a>(text: &'a str, loudly: bool, _log: &Log) -> Cow<'a, str> {
        if loudly { text.to_uppercase().into() } else { text.into() }
    }

    #[resource("store://logo")]
    fn logo(&self) -> Option<&[u8]> {
        Some(&self.logo)
    }

    #[resource("store://captioned", mime = "image/png")]
    fn captioned(&self) -> Reply<&[u8]> {
        Reply::new(&self.logo[..]).text("Our logo")
    }

    #[tool]
    fn size() -> Reply<Size> {
        Reply::new(Size { width: 3 }).text("Three wide")
    }

    #[resource("store://greeting/{asks}", cache_secs = 60, cache_public)]
    async fn greeting(asks: bool, user: &Elicitation) -> Result<&'static str> {
        if asks { user.confirm("Greet?").await.map(|()| "yes") } else { Ok("unasked") }
    }

    #[resource("store://replayed/{asks}", cache_secs = 60, cache_public, replay)]
    async fn replayed(asks: bool, user: &Elicitation) -> Result<&'static str> {
        Self::greeting(asks, user).await
    }

    #[resource("ui://store", meta = json!({ "ui": { "csp": { "connectDomains": [] } } }))]
    fn page() -> Content {
        Content::text("<!doctype html>")
    }

    #[tool]
    async fn sample(llm: &Sampling) -> Result<String> {
        llm.complete("Hi").temperature(0.7).speed_priority(0.3).await
    }

    #[tool]
    fn give_up(panics: bool, progress: &Progress, _: &Tasks) -> Result<()> {
        progress.report_with(1, 2, "half way");
        assert!(!panics);
        bail!("the disk is full")
    }
}

fn store(revision: Revision) -> Client {
    let store = Store { names: vec!["ada".into(), "bob".into()], logo: vec![1, 2] };
    connect(store, revision, &[Capability::Elicitation, Capability::Sampling, Capability::Tasks])
}

#[test]
fn a_result_can_borrow() {
    let mut client = store(R5);
    assert_eq!(client.call("first", json!({})).text(), "ada");
    assert_eq!(
        client.call("find", json!({ "start": "b" })).result()["structuredContent"],
        json!([{ "name": "bob" }])
    );
    assert_fails_with(&client.call("find", json!({ "start": "" })), "give a start");
    assert_eq!(client.call("shout", json!({ "text": "a", "loudly": false })).text(), "a");
    assert_eq!(client.read("store://logo").result()["contents"][0]["blob"], "AQI=");
}

#[test]
fn a_reply_can_give_its_own_text_beside_structured_output() {
    for (revision, structured) in [(R2, json!(null)), (R4, json!({ "width": 3 }))] {
        let response = store(revision).call("size", json!({}));
        assert_eq!(
            (response.text(), &response.result()["structuredContent"]),
            ("Three wide".into(), &structured)
        );
    }
}

#[test]
fn a_replys_text_does_not_replace_a_resources_bytes() {
    let response = store(R5).read("store://captioned");
    assert_eq!(response.result()["contents"][0]["blob"], "AQI=");
    assert_eq!(response.text(), "Our logo");
}

#[test]
fn what_depended_on_an_answer_is_private_and_has_no_lifetime() {
    for resource in ["greeting", "replayed"] {
        for (asks, hints) in [(false, json!([60_000, "public"])), (true, json!([0, "private"]))] {
            let response =
                store(R5).answer(Answer::yes()).read(&format!("store://{resource}/{asks}"));
            assert_eq!(json!([response.result()["ttlMs"], response.result()["cacheScope"]]), hints);
        }
    }
}

#[test]
fn an_app_that_returns_content_keeps_its_settings() {
    let page = store(R4).read("ui://store").result()["contents"][0].clone();
    assert_eq!(page["_meta"]["ui"]["csp"], json!({ "connectDomains": [] }));
    assert_eq!(page["mimeType"], "text/html;profile=mcp-app");
}

#[test]
fn numbers_reach_the_model_with_their_own_digits() {
    for revision in [R4, R5] {
        let mut client = store(revision);
        client.answer(Answer::text("Hello")).call("sample", json!({}));
        let params = &client.questions()[0]["params"];
        assert_eq!(
            [&params["temperature"], &params["modelPreferences"]["speedPriority"]],
            [0.7, 0.3]
        );
    }
}

#[test]
fn a_failed_tasks_status_gives_the_reason() {
    for (panics, reason) in [(false, "the disk is full"), (true, "`give_up` failed")] {
        let mut client = store(R5);
        client.call("give_up", json!({ "panics": panics }));
        assert_eq!(client.transcript().last().unwrap().1["result"]["statusMessage"], reason);
    }
}
