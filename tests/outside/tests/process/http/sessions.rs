//! A session's owner, its calls and its end.

use std::time::Duration;

use super::*;
use crate::{attempts, yes};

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
    assert_eq!(request(address, "DELETE", &headers, "").status, 204);
    await_lingering(address, "0");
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
fn with_no_caller_a_session_is_bound_to_its_credentials() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session =
        open_session(address, &[("authorization", "Bearer alice")], &json!({ "elicitation": {} }));
    let from = |who| [("authorization", who), ("mcp-session-id", &*session)];
    let mut asking = post(address, &from("Bearer alice"), &call(1, "confirm", &json!({})));
    let id = asking.next()["id"].take();
    let answer = |result| json!({ "jsonrpc": "2.0", "id": id, "result": result });
    for other in ["Bearer bob", ""] {
        assert_eq!(post(address, &from(other), &answer(yes())).status, 404);
        for method in ["GET", "DELETE"] {
            assert_eq!(request(address, method, &from(other), "").status, 404);
        }
    }
    post(address, &from("Bearer alice"), &answer(json!({ "action": "decline" })));
    assert_eq!(text(&asking.next()), "the user declined");
}

#[test]
fn a_question_is_answered_only_from_its_own_session() {
    let address = nested(Limits::default(), HttpOptions::default());
    let [own, other] = [(); 2].map(|()| open_session(address, &[], &json!({ "elicitation": {} })));
    let mut asking = post(address, &[("mcp-session-id", &own)], &call(1, "confirm", &json!({})));
    let id = asking.next()["id"].take();
    for (session, result) in [(&*other, yes()), ("", yes()), (&own, json!({ "action": "decline" }))]
    {
        let answer = json!({ "jsonrpc": "2.0", "id": id, "result": result });
        post(address, &[("mcp-session-id", session)], &answer);
    }
    assert_eq!(text(&asking.next()), "the user declined");
}
