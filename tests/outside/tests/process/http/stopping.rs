//! Shutting down.

use std::time::Duration;

use axum::middleware::map_response;

use super::*;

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

#[cfg(unix)]
#[test]
fn it_serves_and_stops_inside_a_runtime() {
    let (mut child, address) = listening_as(server().env("INSIDE_TOKIO", "1"));
    assert_eq!(text(&post(address, &[], &echo()).next()), "");
    crate::signal("TERM", &child);
    assert!(child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_signal_waits_for_a_client_that_is_slow_to_read_and_not_for_one_that_is_silent() {
    let (mut child, address) = listening();
    let mut unfinished = TcpStream::connect(address).unwrap();
    unfinished.write_all(b"POST /mcp").unwrap();
    let large = "x".repeat(15 << 20);
    let mut response = post(address, &[], &stateless(call(1, "echo", &json!({ "text": large }))));
    crate::signal("TERM", &child);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!(text(&response.next()).len(), large.len());
    assert_eq!(std::io::read_to_string(child.stderr.take().unwrap()).unwrap(), "");
    assert!(child.wait().unwrap().success());
}
