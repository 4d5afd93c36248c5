//! Clients that take more than their share.

use std::{io::Read, time::Duration};

use super::*;
use crate::attempts;

const HEAD: &str = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n";
const MIB: usize = 1 << 20;

fn sending(address: SocketAddr, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(text.as_bytes()).unwrap();
    socket
}

/// A silent connection, one with half its headers, and one with half its body.
fn unfinished() -> [String; 3] {
    [String::new(), HEAD.into(), format!("{HEAD}content-length: 100\r\n\r\n{{")]
}

fn stop(mut child: Child) {
    drop((child.kill(), child.wait()));
}

fn failure(mut response: Response) -> String {
    let reply = response.next();
    reply["error"]["message"].as_str().unwrap_or_else(|| text(&reply)).to_owned()
}

#[test]
fn connections_that_stall_or_idle_are_closed_and_streams_are_not() {
    let (child, address) = listening_as(server().env("IMPATIENT", "1"));
    let mut stream = post(address, &[], &stateless(call(1, "linger", &json!({}))));
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    let idle = format!("{HEAD}content-length: {}\r\n\r\n{ping}", ping.len());
    let sockets = unfinished().into_iter().chain([idle]).map(|it| sending(address, &it));
    let last_words = sockets.collect::<Vec<_>>().into_iter().map(|mut socket| {
        let mut words = String::new();
        socket.read_to_string(&mut words).unwrap();
        words.lines().next().unwrap_or_default().to_owned()
    });
    assert!(last_words.eq(["", "", "HTTP/1.1 408 Request Timeout", "HTTP/1.1 200 OK"]));
    for start in [format!("{HEAD}slow: "), format!("{HEAD}content-length: 100000\r\n\r\n")] {
        let mut dripping = sending(address, &start);
        assert!(attempts().any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            dripping.write_all(b" ").is_err()
        }));
    }
    assert_eq!(stream.lines().take(20).count(), 20);
    await_lingering(address, "1");
    stop(child);
}

#[cfg(unix)]
fn with_descriptors(count: usize) -> (Child, SocketAddr) {
    let script = format!(r#"ulimit -n {count} && exec "$0" "$@""#);
    listening_as(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_outside")]))
}

#[cfg(unix)]
#[test]
fn unfinished_requests_cannot_take_the_last_descriptor() {
    let (child, address) = with_descriptors(200);
    let _call = post(address, &[], &stateless(call(1, "chatter", &json!({}))));
    let starts = unfinished();
    let _held: Vec<_> = starts.iter().cycle().take(300).map(|it| sending(address, it)).collect();
    assert_eq!(post(address, &[], &echo()).status, 200);
    stop(child);
}

#[cfg(unix)]
#[test]
fn past_the_cap_on_connections_that_are_all_serving_the_next_is_told() {
    let (child, address) = with_descriptors(80);
    let session = open_session(address, &[], &json!({ "elicitation": {} }));
    let ask = |id| post(address, &[("mcp-session-id", &session)], &call(id, "confirm", &json!({})));
    let held: Vec<_> = (0..40).map(ask).collect();
    assert!(held.iter().all(|it| it.status == 200));
    let mut refusal = String::new();
    sending(address, "").read_to_string(&mut refusal).unwrap();
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("limit of 40 connections"));
    stop(child);
}

#[test]
fn a_client_that_sends_too_much_reads_why_it_was_refused() {
    let (child, address) = listening();
    let mut response =
        post(address, &[], &stateless(call(7, "echo", &json!({ "text": "x".repeat(17 * MIB) }))));
    assert_eq!((response.status, response.next()["id"].take()), (413, json!(7)));
    stop(child);
}

#[test]
fn uploads_that_stall_have_a_budget_and_small_calls_are_outside_it() {
    let address =
        nested(Limits { upload_bytes: 2 * MIB, ..Limits::default() }, HttpOptions::default());
    let large = stateless(call(1, "echo", &json!({ "text": "x".repeat(MIB) })));
    let start = format!("{HEAD}content-length: {}\r\n\r\n{}", 15 * MIB, " ".repeat(2 * MIB));
    assert_eq!(post(address, &[], &large).status, 200);
    let stalled = sending(address, &start);
    std::thread::sleep(Duration::from_millis(300));
    let refused = attempts().map(|_| post(address, &[], &large)).find(|it| it.status == 503);
    assert!(failure(refused.unwrap()).contains("limit of 2097152 bytes of bodies being read"));
    assert_eq!(post(address, &[], &echo()).status, 200);
    drop(stalled);
    assert!(attempts().any(|_| post(address, &[], &large).status == 200));
}

#[cfg(target_os = "linux")]
#[test]
fn no_body_takes_160_mib() {
    let headers = [
        ("content-type", "application/json"),
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "count"),
    ];
    for (body, is_served) in crate::heavy_calls() {
        let (child, address) = listening();
        let reply = request(address, "POST", &headers, &body).next();
        let peak = crate::peak_mib(&child);
        stop(child);
        assert_eq!(reply["result"]["isError"] == false, is_served, "{reply}");
        assert!(peak < 160, "{peak} MiB for {}", &body[..120]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_stream_that_is_not_read_holds_up_only_itself() {
    let (child, address) = listening();
    let session = open_session(address, &[], &json!({}));
    let headers = [("mcp-session-id", &*session)];
    let logs = json!({ "jsonrpc": "2.0", "id": 1, "method": "logging/setLevel", "params": { "level": "info" } });
    post(address, &headers, &logs).next();
    let mut unread: Vec<_> =
        (1..=8).map(|id| post(address, &headers, &call(id, "chatter", &json!({})))).collect();
    for _ in attempts().take(10) {
        assert_eq!(
            text(&post(address, &headers, &call(0, "slow", &json!({}))).skip_notices()),
            "done"
        );
    }
    let resuming = [headers[0], ("last-event-id", &unread[0].event_id())];
    assert!(request(address, "GET", &resuming, "").next().get("method").is_some());
    let peak = crate::peak_mib(&child);
    stop(child);
    assert!(peak < 200, "{peak} MiB");
}

#[test]
fn replies_that_are_not_read_count_against_their_caller() {
    let address =
        nested(Limits { held_bytes: 40 * MIB, ..Limits::default() }, HttpOptions::default());
    let large = stateless(call(1, "echo", &json!({ "text": "x".repeat(15 * MIB) })));
    let unread = [(); 2].map(|()| post(address, &[("user", "bob")], &large));
    assert!(failure(post(address, &[("user", "bob")], &large)).contains("bytes held for calls"));
    assert_eq!(text(&post(address, &[("user", "ada")], &echo()).next()), "");
    drop(unread);
    assert!(
        attempts()
            .any(|_| post(address, &[("user", "bob")], &large).next().get("result").is_some())
    );
}

#[test]
fn one_caller_cannot_take_the_last_places() {
    let limits = Limits {
        tasks: 20,
        sessions: 20,
        subscriptions: 20,
        calls_in_flight: 20,
        ..Limits::default()
    };
    let mut listen =
        stateless(json!({ "jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen" }));
    listen["params"]["notifications"] = json!({ "resourcesListChanged": true });
    for (message, what) in [
        (stateless(call(1, "endless_task", &json!({}))), "tasks"),
        (initialize(&json!({})), "sessions"),
        (listen, "subscription streams"),
        (stateless(call(1, "chatter", &json!({}))), "calls in flight"),
    ] {
        let address = nested(limits.clone(), HttpOptions::default());
        let take = |user| {
            let mut response = post(address, &[("user", user)], &message);
            (response.next().to_string(), response)
        };
        let bobs = [(); 20].map(|()| take("bob"));
        let refused = format!("this caller holds their share of the server's 20 {what}");
        assert!(
            bobs.iter().map(|it| it.0.contains(&refused)).eq((0..20).map(|it| it >= 18)),
            "{what}"
        );
        assert!(!take("ada").0.contains("try again"), "{what}");
    }
}

#[test]
fn one_callers_unfetched_results_stop_their_new_tasks_and_nobody_elses() {
    let address = nested(Limits { task_bytes: MIB, ..Limits::default() }, HttpOptions::default());
    let start = |user| {
        post(address, &[("user", user)], &stateless(call(1, "task", &json!({ "bytes": 2 * MIB }))))
            .next()
    };
    let first = start("bob")["result"]["taskId"].take();
    let refused = attempts().map(|_| start("bob")).find(|it| it["result"]["isError"] == true);
    assert!(
        text(&refused.unwrap()).contains("share of the server's 1048576 bytes of task results")
    );
    assert_eq!(start("ada")["result"]["resultType"], "task");
    let get =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": { "taskId": first } });
    // A later task may have been the first to end.
    let mut polls =
        attempts().map(|_| post(address, &[("user", "bob")], &stateless(get.clone())).next());
    let kept = polls.find(|it| it["result"]["status"] != "working").unwrap();
    assert_eq!(text(&kept["result"]).len(), 2 * MIB);
}
