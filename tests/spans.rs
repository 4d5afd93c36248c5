//! The span of a call, as a subscriber of the program's own sees it.

use std::sync::{Arc, Mutex};

use mcp_caps::{
    Capability, Revision, Server,
    middleware::{Call, Next, from_fn},
    prelude::*,
    testing::{Answer, TestClient},
};
use tracing_subscriber::fmt::format::FmtSpan;

struct Desk;

#[server]
impl Desk {
    #[tool]
    fn plain(secret: String) -> String {
        tracing::info!("inside");
        secret
    }

    #[tool]
    async fn asks(user: &Elicitation, _: &Maybe<Tasks>) -> Result<()> {
        user.confirm("Sure?").await?;
        tracing::info!("inside");
        bail!("a secret")
    }

    #[resource("page://{name}")]
    async fn page(_name: String) {
        tokio::task::yield_now().await;
        tracing::info!("inside");
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Log {
    /// Checks that one span was opened, had the handler's event, and closed with all of `fields`.
    #[track_caller]
    fn assert_one_span(&self, under: &str, fields: &[&str]) {
        let text = || String::from_utf8(self.0.lock().unwrap().clone()).unwrap();
        let of_calls = || {
            text()
                .lines()
                .filter(|it| !it.contains("request: "))
                .map(String::from)
                .collect::<Vec<_>>()
        };
        for _ in (0..5000).take_while(|_| !of_calls().iter().any(|it| it.ends_with("close"))) {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        let lines = of_calls();
        self.0.lock().unwrap().clear();
        assert_eq!(
            lines.iter().map(|it| it.rsplit(' ').next().unwrap()).collect::<Vec<_>>(),
            ["new", "inside", "close"],
            "{lines:#?}"
        );
        assert!(
            lines
                .iter()
                .all(|it| it.starts_with(&format!("{under}mcp{{")) && !it.contains("secret")),
            "{lines:#?}"
        );
        assert!(fields.iter().all(|it| lines[2].contains(it)), "{lines:#?}");
    }
}

/// One test, since a subscriber is the whole process's.
#[test]
fn a_call_has_one_span_wherever_its_handler_runs() {
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_ansi(false);
    subscriber
        .with_span_events(FmtSpan::NEW | FmtSpan::CLOSE)
        .with_writer(move || writer.clone())
        .init();

    let layered =
        Server::new(Desk).layer(from_fn(async |call: Call, next: Next| next.run(call).await));
    for server in [Server::new(Desk), layered] {
        for (revision, capabilities) in [
            (Revision::V2025_11_25, &[Capability::Elicitation][..]),
            (Revision::V2026_07_28, &[Capability::Elicitation]),
            (Revision::V2026_07_28, &[Capability::Elicitation, Capability::Tasks]),
        ] {
            let mut client = TestClient::with(server.clone(), revision, capabilities);
            client.call("plain", json!({ "secret": "secret" }));
            log.assert_one_span(
                "",
                &[
                    r#"otel.name="tools/call plain""#,
                    r#"gen_ai.tool.name="plain""#,
                    revision.as_str(),
                    "pipe",
                ],
            );
            client.answer(Answer::yes()).call("asks", json!({}));
            log.assert_one_span("", &[r#"error.type="tool_error""#]);
            let code = client.read("page://a").error_code().unwrap();
            log.assert_one_span(
                "",
                &[
                    r#"mcp.resource.uri="page://a""#,
                    &format!(r#"rpc.response.status_code="{code}""#),
                ],
            );
        }
        #[cfg(feature = "http")]
        under_the_span_of_http_middleware(server, &log);
    }
}

#[cfg(feature = "http")]
#[tokio::main]
async fn under_the_span_of_http_middleware(server: Server, log: &Log) {
    use tower::Service;
    use tracing::Instrument;

    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let params = json!({ "name": "plain", "arguments": { "secret": "secret" }, "_meta": meta });
    let request = axum::http::Request::post("http://localhost/mcp")
        .header("content-type", "application/json")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", "plain")
        .body(
            json!({ "jsonrpc": "2.0", "id": "first", "method": "tools/call", "params": params })
                .to_string(),
        );
    let mut service = server.http_service(&mcp_caps::HttpOptions::default()).unwrap();
    service.call(request.unwrap()).instrument(tracing::info_span!("request")).await.unwrap();
    log.assert_one_span("request:", &[r#"jsonrpc.request.id="first""#, "tcp"]);
}
