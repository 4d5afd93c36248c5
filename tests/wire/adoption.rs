//! Our handlers in an rmcp server, and rmcp's in ours.

use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::router::{prompt::PromptRouter, tool::ToolRouter},
    model::{ServerCapabilities, ServerConfig},
    service::{RequestContext, RoleServer},
};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};

use crate::support::*;

struct Guarded;

#[server]
impl Guarded {
    #[tool]
    async fn delete(name: &str, user: &Elicitation) -> Result<String> {
        user.confirm("Sure?").await?;
        Ok(format!("deleted {name}"))
    }

    #[prompt]
    fn brief(llm: &Maybe<Sampling>) -> bool {
        llm.check().is_some()
    }
}

struct Existing {
    tools: ToolRouter<Self>,
    prompts: PromptRouter<Self>,
}

#[rmcp::tool_router]
impl Existing {
    #[rmcp::tool(description = "Was here first.")]
    fn legacy(&self, context: RequestContext<RoleServer>) -> String {
        format!("sampling: {}", context.client_capabilities().unwrap().sampling.is_some())
    }
}

#[rmcp::tool_handler(router = self.tools)]
#[rmcp::prompt_handler(router = self.prompts)]
impl ServerHandler for Existing {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_prompts().build())
    }
}

#[server(rmcp_tools = Self::tool_router())]
impl Existing {
    #[tool]
    fn modern() {}
}

fn existing() -> Existing {
    Existing { tools: Existing::tool_router(), prompts: PromptRouter::new() }
}

struct Link(DuplexStream, Lines<BufReader<DuplexStream>>);

impl Link {
    fn to_adopting_server() -> Self {
        let (mut server, ours) = (existing(), Server::new(Guarded));
        ours.add_tools_to(&mut server.tools).unwrap();
        ours.add_prompts_to(&mut server.prompts).unwrap();
        let ((writer, input), (output, reader)) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        tokio::spawn(async { server.serve((input, output)).await.unwrap().waiting().await });
        Self(writer, BufReader::new(reader).lines())
    }

    async fn exchange(&mut self, mut message: Value) -> Value {
        message["jsonrpc"] = "2.0".into();
        self.0.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        serde_json::from_str(&self.1.next_line().await.unwrap().unwrap()).unwrap()
    }

    async fn request(&mut self, method: &str, params: &Value) -> Value {
        self.exchange(json!({ "id": 1, "method": method, "params": params })).await
    }
}

#[tokio::test]
async fn an_adopted_tool_keeps_its_guard_after_a_handshake() {
    let mut link = Link::to_adopting_server();
    link.request("initialize", &initialize("2025-11-25", json!({ "elicitation": {} }))).await;
    let question = link
        .request("tools/call", &json!({ "name": "delete", "arguments": { "name": "a" } }))
        .await;
    assert_eq!(
        text(&link.exchange(json!({ "id": question["id"], "result": yes() })).await),
        "deleted a"
    );
    assert_eq!(
        link.request("prompts/get", &json!({ "name": "brief" })).await["result"]["messages"][0]["content"]
            ["text"],
        "false"
    );

    let mut link = Link::to_adopting_server();
    link.request("initialize", &initialize("2025-11-25", json!({}))).await;
    let meta = json!({ "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    let refused = link
        .request(
            "tools/call",
            &json!({ "name": "delete", "arguments": { "name": "a" }, "_meta": meta }),
        )
        .await;
    assert!(text(&refused).contains("has not negotiated elicitation.form"));
}

#[tokio::test]
async fn an_adopted_tool_keeps_its_guard_on_the_stateless_revision() {
    let mut link = Link::to_adopting_server();
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let mut params = json!({ "name": "delete", "arguments": { "name": "a" }, "_meta": meta });
    assert_eq!(link.request("tools/call", &params).await["error"]["code"], -32021);
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["elicitation"] = json!({});
    params["requestState"] =
        link.request("tools/call", &params).await["result"]["requestState"].take();
    params["inputResponses"]["question"] = yes();
    assert_eq!(text(&link.request("tools/call", &params).await), "deleted a");
}

#[test]
fn a_duplicate_name_is_an_error_either_way() {
    struct Twin;
    #[server]
    impl Twin {
        #[tool]
        fn legacy() {}
    }
    let error = Server::new(Twin).add_tools_to(&mut Existing::tool_router()).unwrap_err();
    assert_eq!(error.to_string(), "tool `legacy`: the router already has one of that name");

    struct Both;
    #[rmcp::tool_router]
    impl Both {
        #[rmcp::tool(name = "same")]
        fn theirs(&self) {}
    }
    #[server(rmcp_tools = Self::tool_router())]
    impl Both {
        #[tool]
        fn same() {}
    }
    let error = Server::new(Both).add_tools_to(&mut ToolRouter::<()>::new()).unwrap_err();
    assert_eq!(error.to_string(), "two tools are named `same`, one of them in `rmcp_tools`");
}

#[test]
fn a_mounted_router_is_served_and_marked_unchecked() {
    for revision in Revision::ALL {
        let mut client = connect(existing(), revision, &[Capability::Sampling]);
        assert_eq!(
            client.tools().iter().map(|it| &it["name"]).collect::<Vec<_>>(),
            ["modern", "legacy"]
        );
        let reply = client.call("legacy", json!({}));
        assert_eq!(reply.text(), "sampling: true");
        assert_eq!(reply.result().get("_meta").is_some(), revision == R5);
    }
    let server = Server::new(existing());
    let marks: Vec<bool> =
        server.manifest().unwrap().handlers.iter().map(|it| it.unchecked).collect();
    assert_eq!(marks, [true, false]);
    assert!(
        server
            .compatibility([("Zed", mcp_caps::clients::ZED.negotiation())])
            .to_string()
            .contains("legacy  unchecked")
    );
}

#[test]
#[allow(deprecated, reason = "rmcp marks roots so")]
fn a_mounted_tools_question_is_answered_and_fails_when_the_server_stops() {
    struct Mounting;
    #[rmcp::tool_router]
    impl Mounting {
        #[rmcp::tool]
        async fn roots(&self, context: RequestContext<RoleServer>) -> String {
            context.peer.list_roots().await.map_or("none".into(), |it| it.roots[0].uri.clone())
        }
    }
    #[server(rmcp_tools = Self::tool_router())]
    impl Mounting {}

    let mut raw = Raw::open(Mounting, R4, &[Capability::Roots]);
    raw.call(1, "roots", json!({}));
    raw.reply(&raw.next(), json!({ "roots": [{ "uri": "file:///a" }] }));
    assert_eq!(text(&raw.next()), "file:///a");
    raw.call(2, "roots", json!({}));
    raw.next();
    assert_eq!(text(raw.finish().last().unwrap()), "none");
    assert_eq!(connect(Mounting, R5, &[Capability::Roots]).call("roots", json!({})).text(), "none");
}
