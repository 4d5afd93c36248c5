//! Our client against our servers.

#![allow(deprecated, reason = "rmcp marks sampling and logging so")]

use mcp_caps::{
    Level,
    client::{Client, ClientBuilder, ClientError},
};
use rmcp::model::{CallToolResult, CreateMessageResult, SamplingMessage};

use crate::support::*;

struct Full;

#[server]
impl Full {
    #[tool]
    fn granted(session: &Session) -> String {
        format!("{:?}", session.capabilities())
    }

    #[tool]
    async fn ask(
        user: &Elicitation,
        page: &UrlElicitation,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        let ((), _, text, roots) = try_join!(
            user.confirm("Sure?"),
            page.open("Go", "https://example.com"),
            llm.complete("Hi"),
            roots.list()
        )?;
        Ok(text + &roots[0].uri)
    }

    #[tool]
    fn stir(log: &Log, tools: &ToolsChanged, updates: &ResourceUpdates) {
        log.debug("quiet");
        log.error("loud");
        tools.notify();
        updates.notify("page://a");
    }

    #[resource("page://{name}")]
    fn page(#[arg(complete = names)] name: String) -> String {
        name
    }
}

fn names(_: &str) -> Vec<String> {
    vec!["a".into()]
}

struct Bare;

#[server]
impl Bare {
    #[prompt]
    fn greet(name: String) -> String {
        name
    }
}

async fn connect_to(server: impl Into<Server>, builder: ClientBuilder) -> Client {
    let ((writer, input), (output, reader)) =
        (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
    tokio::spawn(server.into().serve_streams(input, output));
    builder.connect((reader, writer)).await.unwrap()
}

fn plain(revision: Revision) -> ClientBuilder {
    Client::builder("test", "0").revision(revision)
}

fn text_of(result: &CallToolResult) -> &str {
    &result.content[0].as_text().unwrap().text
}

#[tokio::test]
async fn a_guard_holds_exactly_where_the_server_offers_it() {
    for revision in Revision::ALL {
        let client = connect_to(Bare, plain(revision)).await;
        assert_eq!(client.revision(), revision);
        assert!(matches!(client.tools().require(), Err(ClientError::NotNegotiated("tools"))));
        assert!(client.resources().check().is_none() && client.logging().check().is_none());
        assert!(
            client.prompt_list_changes().check().is_none()
                && client.subscriptions().check().is_none()
        );
        assert_eq!(client.completions().check().is_some(), revision == R1);
        let prompts = client.prompts().check().unwrap();
        assert_eq!(prompts.list().await.unwrap()[0].name, "greet");
        assert_eq!(
            prompts.get("greet", json!({ "name": "Ada" })).await.unwrap().messages[0]
                .content
                .as_text()
                .unwrap()
                .text,
            "Ada"
        );
        client.close().await;
    }
    assert_eq!(connect_to(Bare, Client::builder("test", "0")).await.revision(), R5);
}

#[tokio::test]
async fn handlers_declare_themselves_and_answer_in_both_eras() {
    for revision in [R4, R5] {
        let bare = connect_to(Full, plain(revision)).await;
        assert_eq!(
            text_of(&bare.tools().require().unwrap().call("granted", json!({})).await.unwrap()),
            "{}"
        );

        let builder = plain(revision)
            .on_form(|_, schema| async move {
                Some(json!({ "confirm": schema["required"] == json!(["confirm"]) }))
            })
            .on_url(|_, url| async move { url == "https://example.com/" })
            .on_sampling(|_| async {
                Ok(CreateMessageResult::new(SamplingMessage::assistant_text("In "), "m".into()))
            })
            .on_roots(|| async { vec!["file:///a".into()] });
        let client = connect_to(Full, builder).await;
        let tools = client.tools().require().unwrap();
        let granted = r#"{"roots", "sampling", "elicitation.form", "elicitation.url"}"#;
        assert_eq!(text_of(&tools.call("granted", json!({})).await.unwrap()), granted);
        assert_eq!(text_of(&tools.call("ask", json!({})).await.unwrap()), "In file:///a");
    }
}

#[tokio::test]
async fn logs_changes_and_completions_work_in_both_eras() -> Result<(), ClientError> {
    for revision in [R4, R5] {
        let client = connect_to(Full, plain(revision)).await;
        let mut logs = client.logging().require()?.listen(Level::Warning).await?;
        let mut lists = client.tool_list_changes().require()?.watch().await?;
        let mut page = client.subscriptions().require()?.watch("page://a").await?;
        client.tools().require()?.call("stir", json!({})).await?;
        assert_eq!(logs.next().await.unwrap().data, "loud");
        assert_eq!((lists.next().await, page.next().await), (Some(()), Some(())));
        assert_eq!(
            client.completions().require()?.for_template("page://{name}", "name", "").await?,
            ["a"]
        );
        assert_eq!(client.resources().require()?.read("page://a").await?.contents.len(), 1);
    }
    Ok(())
}
