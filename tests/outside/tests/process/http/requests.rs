//! What a request must say, and whose it is.

use std::{net::TcpStream, time::Duration};

use caps::{HttpOptions, Limits, Server};
use serde_json::{Value, json};

use super::*;
use crate::{attempts, call, initialize, retry, stateless, text, yes};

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
fn only_its_own_path_is_served_and_the_others_name_it() {
    let (mut child, address) = listening();
    let headers = [("content-type", "application/json")];
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }).to_string();
    let posted = ["/mcp", "/mcp?a=1", "/mcp/", "/", "/mcpx"]
        .map(|path| request(address, &format!("POST {path}"), &headers, &ping).status);
    let (mut old, bare) = (request(address, "GET /sse", &[], ""), request(address, "GET", &[], ""));
    let advice = old.next()["error"]["message"].take();
    drop((child.kill(), child.wait()));
    assert_eq!(posted, [200, 200, 200, 404, 404]);
    assert_eq!((old.status, advice), (404, json!("this server speaks Streamable HTTP at /mcp")));
    assert_eq!((bare.status, bare.header("allow")), (405, Some("POST")));
}

#[test]
fn an_unknown_revision_is_negotiated_down_whatever_the_header_says() {
    let address = nested(Limits::default(), HttpOptions::default());
    let mut opening = initialize(&json!({}));
    opening["params"]["protocolVersion"] = "2099-01-01".into();
    let mut response = post(address, &[("mcp-protocol-version", "2099-01-01")], &opening);
    assert_eq!(response.next()["result"]["protocolVersion"], "2025-11-25");
    assert!(response.session.is_some());
}

#[test]
fn a_batch_is_served_on_its_revision() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session_on("2025-03-26", address, &[], &json!({}));
    let batch = json!([1, 2].map(|id| call(id, "echo", &json!({ "text": id.to_string() }))));
    let replies = post(address, &[("mcp-session-id", &session)], &batch).next();
    let mut texts: Vec<_> = replies.as_array().unwrap().iter().map(text).collect();
    texts.sort_unstable();
    assert_eq!(texts, ["1", "2"]);
}

#[test]
fn by_default_a_request_writes_no_log_line() {
    let (mut child, address) = listening();
    let session = open_session(address, &[], &json!({}));
    let in_session = [("mcp-session-id", &*session)];
    post(address, &in_session, &call(1, "unknown", &json!({}))).next();
    post(address, &[], &echo()).next();
    post(address, &[("host", "other.example")], &echo()).next();
    post(address, &[("mcp-name", "other")], &echo()).next();
    post(address, &[], &json!("no message")).next();
    request(address, "DELETE", &in_session, "");
    child.kill().unwrap();
    assert_eq!(String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr), "");
}
