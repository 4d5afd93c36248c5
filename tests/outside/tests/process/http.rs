use std::{
    fmt::Write as _,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpStream},
    process::{Child, Stdio},
    time::Duration,
};

use axum::{
    Router,
    extract::Request,
    middleware::{map_request, map_response},
};
use caps::{Caller, HttpOptions, HttpService, Limits, Server, tokio};
use serde_json::{Value, json};

use crate::{attempts, call, initialize, retry, server, stateless, text, yes};

struct Response {
    status: u16,
    session: Option<String>,
    body: BufReader<TcpStream>,
}

impl Response {
    /// The id of a stream's next event.
    fn event_id(&mut self) -> String {
        let mut lines = (&mut self.body).lines().map(Result::unwrap);
        lines.find_map(|line| line.strip_prefix("id: ").map(Into::into)).unwrap()
    }

    /// The next message, of a JSON body or of a stream.
    fn next(&mut self) -> Value {
        let mut lines = (&mut self.body).lines().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.trim_start_matches("data: ")).ok()).unwrap()
    }
}

fn post(address: SocketAddr, headers: &[(&str, &str)], message: &Value) -> Response {
    let mut all = vec![
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ];
    if let Some(version) =
        message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
    {
        let name =
            message["params"]["name"].as_str().or(message["params"]["taskId"].as_str()).unwrap();
        all.extend([
            ("mcp-protocol-version", version),
            ("mcp-method", message["method"].as_str().unwrap()),
            ("mcp-name", name),
        ]);
    }
    all.retain(|(name, _)| headers.iter().all(|it| it.0 != *name));
    request(address, "POST", &[&all, headers].concat(), &message.to_string())
}

fn request(address: SocketAddr, method: &str, headers: &[(&str, &str)], body: &str) -> Response {
    let host = headers.iter().all(|it| it.0 != "host").then_some(("host", "localhost"));
    // HTTP/1.0 has no chunks to decode.
    let mut request = format!("{method} /mcp HTTP/1.0\r\n");
    for (name, value) in headers.iter().chain(&host) {
        write!(request, "{name}: {value}\r\n").unwrap();
    }
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .write_all(format!("{request}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .unwrap();
    let mut body = BufReader::new(stream);
    let head: Vec<String> =
        (&mut body).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let session =
        head.iter().find_map(|line| line.strip_prefix("mcp-session-id: ")).map(Into::into);
    Response { status: head[0].split(' ').nth(1).unwrap().parse().unwrap(), session, body }
}

/// Nests the fixture in an axum app whose middleware takes the caller from the header `user`.
fn nested(limits: Limits, options: HttpOptions) -> SocketAddr {
    nested_until(std::future::pending(), limits, options)
}

fn nested_until(
    stop: impl Future<Output = ()> + Send + 'static,
    limits: Limits,
    options: HttpOptions,
) -> SocketAddr {
    let identify = async |mut request: Request| {
        let caller = request.headers().get("user").map(|it| Caller::new(it.to_str().unwrap()));
        caller.map(|caller| request.extensions_mut().insert(caller));
        request
    };
    app(limits, options, move |service, router| {
        tokio::spawn(async move {
            stop.await;
            service.shut_down().await;
        });
        router.layer(map_request(identify))
    })
}

fn app(
    limits: Limits,
    options: HttpOptions,
    finish: impl FnOnce(HttpService, Router) -> Router + Send + 'static,
) -> SocketAddr {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let server = Server::new(outside::Fixture::default()).limits(limits);
            let service = server.http_service(&options).unwrap();
            let app = finish(service.clone(), Router::new().nest_service("/mcp", service));
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        })
    });
    address
}

/// The fixture as a process, under `--http`.
fn listening() -> (Child, SocketAddr) {
    let mut child =
        server().args(["--http", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
    let banner = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    (child, banner.split('/').nth(2).unwrap().parse().unwrap())
}

fn open_session(address: SocketAddr, headers: &[(&str, &str)], capabilities: &Value) -> String {
    let session = post(address, headers, &initialize(capabilities)).session.unwrap();
    let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(
        post(address, &[headers, &[("mcp-session-id", &session)]].concat(), &initialized).status,
        202
    );
    session
}

fn echo() -> Value {
    stateless(call(1, "echo", &json!({})))
}

#[test]
fn only_its_own_path_is_served() {
    let (mut child, address) = listening();
    let status = |path: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "PUT {path} HTTP/1.0\r\nhost: localhost\r\n\r\n").unwrap();
        BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].to_owned()
    };
    let statuses = ["/mcp", "/mcp?a=1", "/", "/mcp/", "/mcpx"].map(status);
    drop((child.kill(), child.wait()));
    assert_eq!(statuses, ["405", "405", "404", "404", "404"]);
}

#[test]
fn a_null_id_is_refused_unless_on_a_notification() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({}));
    for (method, status) in [("notifications/roots/list_changed", 202), ("tools/list", 400)] {
        let message = json!({ "jsonrpc": "2.0", "id": null, "method": method });
        assert_eq!(post(address, &[("mcp-session-id", &session)], &message).status, status);
    }
}

#[test]
fn host_origin_and_token_are_checked() {
    let options = HttpOptions::default()
        .bearer_token("open sesame")
        .allow_host("mcp.example")
        .allow_origin("https://app.example");
    let address = nested(Limits::default(), options);
    let token = ("authorization", "Bearer open sesame");
    for (headers, status) in [
        (&[token][..], 200),
        (&[], 401),
        (&[("authorization", "Bearer open")], 401),
        (&[token, ("host", "other.example")], 403),
        (&[token, ("host", "mcp.example"), ("origin", "https://app.example")], 200),
        (&[token, ("origin", "https://app.example:8443")], 403),
        (&[token, ("origin", "http://localhost:5173")], 200),
    ] {
        assert_eq!(post(address, headers, &echo()).status, status, "{headers:?}");
    }
}

#[test]
fn a_handshake_is_read_as_on_stdio_and_is_final() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(
        address,
        &[],
        &json!({ "tools": true, "roots": true, "sampling": false, "elicitation": { "voice": {} } }),
    );
    let mut request = call(1, "whoami", &Value::Null);
    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "sampling": {} });
    let headers = [("mcp-session-id", &*session)];
    post(address, &headers, &initialize(&json!({ "sampling": {} }))).next();
    assert_eq!(text(&post(address, &headers, &request).next()), r#"None {"roots"}"#);
}

#[test]
fn a_stateless_declaration_is_read_as_on_stdio_and_holds_for_its_request_alone() {
    let address = nested(Limits::default(), HttpOptions::default());
    let declaring = |mut request: Value, capabilities| {
        request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
        post(address, &[], &request).next()
    };
    let whoami = stateless(call(1, "whoami", &json!({})));
    let booleans = json!({ "roots": true, "sampling": false });
    assert_eq!(text(&declaring(whoami.clone(), booleans.clone())), r#"None {"roots"}"#);
    assert_eq!(text(&declaring(whoami, json!({}))), "None {}");
    let get = stateless(
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": { "taskId": "a" } }),
    );
    assert_eq!(declaring(get, booleans)["error"]["code"], -32021);
}

#[test]
fn headers_must_match_the_body() {
    let address = nested(Limits::default(), HttpOptions::default());
    let routed = stateless(call(1, "routed", &json!({ "region": "north" })));
    for (request, header, status) in [
        (&echo(), ("mcp-name", "whoami"), 400),
        (&echo(), ("mcp-method", "prompts/get"), 400),
        (&echo(), ("mcp-protocol-version", "2025-11-25"), 400),
        (&routed, ("mcp-param-region", "north"), 200),
        (&routed, ("mcp-param-region", "south"), 400),
        (&routed, ("mcp-name", "routed"), 400),
    ] {
        assert_eq!(post(address, &[header], request).status, status, "{header:?}");
    }
}

#[test]
fn a_session_keeps_its_latest_replies_for_resuming() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({ "elicitation": {} }));
    let headers = [("mcp-session-id", &*session)];
    let resume = |id: &str| {
        let resuming = [headers[0], ("accept", "text/event-stream"), ("last-event-id", id)];
        let lines = request(address, "GET", &resuming, "").body.lines().map(Result::unwrap);
        lines.filter(|line| line.contains(r#""result":"#)).count()
    };
    let finish = |id, tool| {
        let mut stream = post(address, &headers, &call(id, tool, &json!({})));
        let start = stream.event_id();
        while stream.next()["id"] != id {}
        start
    };
    let starts: Vec<String> = (0..100).map(|id| finish(id, "whoami")).collect();
    assert_eq!([0, 60, 70, 99].map(|at| resume(&starts[at])), [0, 0, 1, 1]);
    let broken_off = post(address, &headers, &call(100, "slow", &json!({}))).event_id();
    assert_eq!(resume(&broken_off), 1);
}

fn await_lingering(address: SocketAddr, count: &str) {
    let lingering = stateless(call(1, "lingering", &json!({})));
    let mut replies = std::iter::repeat_with(|| post(address, &[], &lingering).next()).take(5000);
    assert!(replies.any(|it| text(&it) == count), "never {count} lingering");
}

#[test]
fn a_reused_id_is_refused_and_the_end_of_a_session_cancels_its_calls() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({}));
    let headers = [("mcp-session-id", &*session)];
    let _streams = [1, 2, 3].map(|id| post(address, &headers, &call(id, "linger", &json!({}))));
    await_lingering(address, "3");
    let again = || post(address, &headers, &call(1, "echo", &json!({ "text": "free" }))).next();
    assert_eq!(again()["error"]["code"], -32600);

    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    post(address, &headers, &cancel);
    await_lingering(address, "2");
    assert_eq!(text(&again()), "free");
    assert_eq!(request(address, "DELETE", &headers, "").status, 202);
    await_lingering(address, "0");
}

#[test]
fn handlers_that_block_stall_no_other_connection() {
    let (mut child, address) = listening();
    let meet = json!({ "count": 9, "after_await": false });
    let meet = move || post(address, &[], &stateless(call(1, "meet_async", &meet))).status;
    let blocked: Vec<_> = (0..9).map(|_| std::thread::spawn(meet.clone())).collect();
    assert!(blocked.into_iter().all(|it| it.join().unwrap() == 200));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_live_question_goes_out_on_its_calls_stream_and_roots_are_never_stale() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session =
        open_session(address, &[], &json!({ "roots": { "listChanged": true }, "elicitation": {} }));
    let headers = [("mcp-session-id", &*session)];
    let answered = |tool, answer: Value| {
        let mut stream = post(address, &headers, &call(1, tool, &json!({})));
        post(
            address,
            &headers,
            &json!({ "jsonrpc": "2.0", "id": stream.next()["id"], "result": answer }),
        );
        text(&stream.next()).to_owned()
    };
    assert_eq!(answered("confirm", yes()), "0");
    for uri in ["file:///a", "file:///b"] {
        assert_eq!(answered("roots", json!({ "roots": [{ "uri": uri }] })), uri);
        post(
            address,
            &headers,
            &json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }),
        );
    }
}

#[test]
#[allow(deprecated, reason = "rmcp marks roots so")]
fn a_mounted_tools_question_goes_out_on_its_calls_stream() {
    use caps::rmcp::{
        handler::server::router::tool::{ToolRoute, ToolRouter},
        model::{CallToolResult, JsonObject, Tool},
    };
    struct Mounting;

    fn router() -> ToolRouter<Mounting> {
        let route = ToolRoute::new_dyn(Tool::new("roots", "", JsonObject::new()), |call| {
            Box::pin(async move {
                call.request_context.peer.list_roots().await.unwrap();
                Ok(CallToolResult::success(Vec::new()).into())
            })
        });
        ToolRouter::new().with_route(route)
    }

    #[caps::server(rmcp_tools = router())]
    impl Mounting {}

    // Another test may take the port between the two binds.
    let serve_on_a_free_port = |_| {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let serving = std::thread::spawn(move || {
            Server::new(Mounting).serve_http(address, &HttpOptions::default())
        });
        assert!(attempts().any(|_| serving.is_finished() || TcpStream::connect(address).is_ok()));
        (!serving.is_finished()).then_some(address)
    };
    let address = (0..3).find_map(serve_on_a_free_port).unwrap();
    let session = open_session(address, &[], &json!({ "roots": {} }));
    let mut stream = post(address, &[("mcp-session-id", &session)], &call(1, "roots", &json!({})));
    stream.body.get_ref().set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    assert_eq!(stream.next()["method"], "roots/list");
}

#[test]
fn state_tasks_and_sessions_belong_to_their_caller() {
    let address = nested(Limits::default(), HttpOptions::default());
    for header in ["user", "authorization"] {
        let (ada, bob) = ([(header, "ada")], [(header, "bob")]);
        for tool in ["confirm", "rounds"] {
            let first = stateless(call(1, tool, &json!({})));
            let second = retry(first.clone(), &post(address, &ada, &first).next());
            assert_eq!(post(address, &bob, &second).next()["error"]["code"], -32602);
            assert_eq!(post(address, &[], &second).next()["error"]["code"], -32602);
            assert!(post(address, &ada, &second).next().get("result").is_some());
        }
        let task =
            post(address, &ada, &stateless(call(1, "task", &json!({})))).next()["result"]["taskId"]
                .take();
        let get = stateless(
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": { "taskId": task } }),
        );
        assert_eq!(
            [&bob, &ada].map(|it| post(address, it, &get).next().get("result").is_some()),
            [false, true]
        );
    }
    let session = open_session(address, &[("user", "ada")], &json!({}));
    let whoami = |user| {
        post(
            address,
            &[("user", user), ("mcp-session-id", &session)],
            &call(1, "whoami", &json!({})),
        )
    };
    assert_eq!((whoami("bob").status, text(&whoami("ada").next())), (404, r#"Some("ada") {}"#));
}

#[test]
fn one_caller_cannot_crowd_out_another() {
    let address =
        nested(Limits { waiting_handlers: 3, ..Limits::default() }, HttpOptions::default());
    let first = stateless(call(1, "confirm", &json!({})));
    let begin = |user| retry(first.clone(), &post(address, &[("user", user)], &first).next());
    let ada = begin("ada");
    let bobs: Vec<Value> = (0..10).map(|_| begin("bob")).collect();
    assert_eq!(text(&post(address, &[("user", "ada")], &ada).next()), "0");
    assert_eq!(post(address, &[("user", "bob")], &bobs[0]).next()["error"]["code"], -32602);
}

#[test]
fn limits_have_their_statuses() {
    let limits = Limits { message_bytes: 1000, nesting: 8, sessions: 1, ..Limits::default() };
    let address = nested(limits, HttpOptions::default());
    let status = |message: &Value| post(address, &[], message).status;
    assert_eq!(status(&stateless(call(1, "echo", &json!({ "text": "x".repeat(1000) })))), 413);
    assert_eq!(status(&stateless(call(1, "echo", &json!({ "text": [[[[[[]]]]]] })))), 400);
    assert_eq!(status(&json!([echo()])), 400);
    assert_eq!([(); 2].map(|()| status(&initialize(&json!({})))), [200, 503]);
}

#[test]
fn an_idle_session_expires_and_frees_its_place() {
    let limits =
        Limits { sessions: 1, session_idle: Duration::from_millis(500), ..Limits::default() };
    let address = nested(limits, HttpOptions::default());
    let open = || post(address, &[], &initialize(&json!({})));
    let session = open().session.unwrap();
    assert!(attempts().any(|_| open().status == 200));
    let late = post(address, &[("mcp-session-id", &session)], &call(1, "echo", &json!({})));
    assert_eq!(late.status, 404);
}

#[test]
fn calls_that_outlast_a_shutdown_are_answered_with_an_error() {
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let limits = Limits { shutdown_grace: Duration::from_millis(20), ..Limits::default() };
    let address = nested_until(async { _ = stopped.await }, limits, HttpOptions::default());
    let (session, linger) = (open_session(address, &[], &json!({})), call(1, "linger", &json!({})));
    let mut in_session = post(address, &[("mcp-session-id", &session)], &linger);
    let alone = std::thread::spawn(move || post(address, &[], &stateless(linger)).next());
    await_lingering(address, "2");
    drop(stop);
    for reply in [in_session.next(), alone.join().unwrap()] {
        assert_eq!(reply["error"]["message"], "the server shut down before the call ended");
    }
}

#[test]
fn a_shutdown_waits_for_a_connection_that_is_slow_to_take_its_reply() {
    let address = app(Limits::default(), HttpOptions::default(), |service, router| {
        router.layer(map_response(move |response: axum::response::Response| {
            let service = service.clone();
            async move {
                let stopping = tokio::spawn(async move { service.shut_down().await });
                drop(tokio::time::timeout(Duration::from_secs(1), stopping).await);
                response
            }
        }))
    });
    let mut stream = post(address, &[], &stateless(call(1, "slow", &json!({}))));
    assert_eq!(stream.next()["method"], "notifications/progress");
    assert_eq!(text(&stream.next()), "done");
}

#[test]
fn an_address_beyond_loopback_is_refused_without_a_token() {
    let output =
        server().args(["--http", "0.0.0.0:0"]).env_remove("MCP_CAPS_TOKEN").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("not a loopback address"));
}

#[cfg(unix)]
#[test]
fn a_signal_waits_for_the_calls_in_flight() {
    let (mut child, address) = listening();
    let session = open_session(address, &[], &json!({}));
    let mut streams = [
        post(address, &[], &stateless(call(1, "slow", &json!({})))),
        post(address, &[("mcp-session-id", &session)], &call(1, "slow", &json!({}))),
    ];
    assert!(streams.iter_mut().all(|it| it.next()["method"] == "notifications/progress"));
    crate::signal("TERM", &child);
    assert!(streams.iter_mut().all(|it| text(&it.next()) == "done"));
    assert!(child.wait().unwrap().success());
}
