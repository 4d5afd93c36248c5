//! Replies as JSON or as events, and resuming.

use std::{collections::HashSet, time::Duration};

use super::*;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

fn get(address: SocketAddr, session: &str, last_event: &str) -> Response {
    let headers = [("mcp-session-id", session), ("accept", EVENTS), ("last-event-id", last_event)];
    request(address, "GET", &headers, "")
}

#[test]
fn a_reply_comes_in_a_type_that_the_client_takes() {
    let address = nested(Limits::default(), HttpOptions::default());
    for (accept, quick, with_progress) in [
        ("", JSON, EVENTS),
        ("*/*", JSON, EVENTS),
        ("application/json, text/event-stream", JSON, EVENTS),
        ("Application/JSON; charset=utf-8", JSON, JSON),
        ("*/*, text/event-stream;q=0", JSON, JSON),
        (EVENTS, EVENTS, EVENTS),
    ] {
        let mut response = post(address, &[("accept", accept)], &echo());
        assert_eq!(response.header("content-type"), Some(quick), "{accept}");
        assert_eq!(text(&response.next()), "");
        let mut response =
            post(address, &[("accept", accept)], &stateless(call(1, "slow", &json!({}))));
        assert_eq!(response.header("content-type"), Some(with_progress), "{accept}");
        assert_eq!(response.next().get("result").is_some(), with_progress == JSON);
    }
    assert_eq!(post(address, &[("accept", "text/html")], &echo()).status, 406);
    let listen = json!({ "jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen" });
    assert_eq!(post(address, &[("accept", JSON)], &stateless(listen)).status, 406);
    assert_eq!(post(address, &[("content-type", "text/plain")], &echo()).status, 415);
}

#[test]
fn a_live_question_fails_at_once_where_only_json_is_taken() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({ "elicitation": {} }));
    let headers = [("mcp-session-id", &*session), ("accept", JSON)];
    let reply = post(address, &headers, &call(1, "confirm", &json!({}))).next();
    assert!(text(&reply).contains("no open event stream"), "{reply}");
}

#[test]
fn a_silent_call_keeps_its_connection_open_on_every_revision() {
    let limits = Limits { keep_alive: Duration::from_millis(10), ..Limits::default() };
    let address = nested(limits, HttpOptions::default());
    let linger = call(1, "linger", &json!({}));
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        for (accept, filler) in [(EVENTS, ":"), (JSON, "")] {
            let mut response = if revision == "2026-07-28" {
                post(address, &[("accept", accept)], &stateless(linger.clone()))
            } else {
                let session = open_session_on(revision, address, &[], &json!({}));
                post(address, &[("accept", accept), ("mcp-session-id", &session)], &linger)
            };
            assert_eq!((response.status, response.header("x-accel-buffering")), (200, Some("no")));
            assert!(response.lines().skip(4).take(3).eq([filler; 3]), "{revision} {accept}");
        }
    }
}

#[test]
fn only_the_revision_that_has_it_gets_an_empty_event() {
    let address = nested(Limits::default(), HttpOptions::default());
    for (revision, empty_events) in [("2025-03-26", 0), ("2025-06-18", 0), ("2025-11-25", 1)] {
        let session = open_session_on(revision, address, &[], &json!({}));
        let mut stream =
            post(address, &[("mcp-session-id", &session)], &call(1, "slow", &json!({})));
        let body = stream.lines().collect::<Vec<_>>().join("\n");
        let events: Vec<_> = body.split("\n\n").collect();
        assert_eq!(events.len(), 2 + empty_events, "{body}");
        assert_eq!(events.iter().filter(|it| !it.contains("data: {")).count(), empty_events);
    }
}

#[test]
fn a_stream_that_was_cut_goes_on_after_the_last_event_that_arrived() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({}));
    let mut cut = post(address, &[("mcp-session-id", &session)], &call(1, "slow", &json!({})));
    let (start, progress) = (cut.event_id(), cut.event_id());
    drop(cut);

    let mut resumed = get(address, &session, &progress);
    let (primed, reply) = (resumed.event_id(), resumed.event_id());
    assert_eq!(text(&resumed.next()), "done");
    assert_eq!(HashSet::from([&start, &progress, &primed, &reply]).len(), 4);
    assert_eq!(get(address, &session, &reply).status, 204);

    let mut again = get(address, &session, &start);
    assert_eq!(again.next()["method"], "notifications/progress");
    assert_eq!(text(&again.next()), "done");
    assert_eq!(get(address, &session, "unknown").status, 400);
}

#[test]
fn a_session_keeps_its_latest_streams_for_resuming() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({}));
    let finish = |id| {
        let headers = [("mcp-session-id", &*session), ("accept", EVENTS)];
        let mut stream = post(address, &headers, &call(id, "echo", &json!({})));
        (stream.event_id(), stream.next()).0
    };
    let starts: Vec<String> = (0..100).map(finish).collect();
    assert_eq!(starts.iter().collect::<HashSet<_>>().len(), 100);
    let statuses = [0, 60, 70, 99].map(|at| get(address, &session, &starts[at]).status);
    assert_eq!(statuses, [204, 204, 200, 200]);
}

#[test]
fn a_new_get_repeats_nothing_and_misses_nothing() {
    let address = nested(Limits::default(), HttpOptions::default());
    let session = open_session(address, &[], &json!({}));
    let send = |message: &Value| post(address, &[("mcp-session-id", &session)], message).next();
    let touch = |uri| {
        let params = json!({ "uri": uri });
        send(
            &json!({ "jsonrpc": "2.0", "id": 1, "method": "resources/subscribe", "params": params }),
        );
        send(&call(1, "touch", &params));
    };
    touch("page://before");
    let mut first = get(address, &session, "");
    assert_eq!(first.next()["params"]["uri"], "page://before");
    let mut second = get(address, &session, "");
    touch("page://after");
    assert_eq!(second.next()["params"]["uri"], "page://after");
    assert!(first.lines().all(|line| line.is_empty()));
}
