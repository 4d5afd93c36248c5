//! Handlers and clients that stay within the limits, and would still crowd out the rest.

use std::{
    sync::{Arc, Barrier},
    time::Duration,
};

use mcp_caps::Limits;

use crate::support::*;

struct Crowd(Barrier);

fn crowd() -> Arc<Crowd> {
    Arc::new(Crowd(Barrier::new(2)))
}

#[server]
impl Crowd {
    #[tool]
    fn count(progress: &Progress, log: &Log) {
        (1..=3000).for_each(|step| progress.report(step, 3000));
        (0..5000).for_each(|_| log.debug("after the last report"));
    }

    #[tool]
    async fn count_and_stay(progress: &Progress) {
        (1..=3000).for_each(|step| progress.report(step, 3000));
        std::future::pending().await
    }

    /// Announces `last` while each of the others keeps changing.
    #[tool]
    async fn churn(others: Vec<String>, last: String, updates: &ResourceUpdates) {
        others.iter().chain([&last]).for_each(|uri| updates.notify(uri));
        for _ in 0..50 {
            tokio::task::yield_now().await;
            others.iter().for_each(|uri| updates.notify(uri));
        }
    }

    /// Meets the test when it starts, and again before it returns.
    #[tool]
    fn slow_to_stop(&self, _text: Option<String>, _: &Cancellation) {
        self.0.wait();
        self.0.wait();
    }

    #[tool]
    fn restless(task: &Tasks, stop: &Cancellation) {
        while !stop.is_cancelled() {
            task.status("busy");
        }
        // Until the test has seen that it still counts.
        std::thread::sleep(Duration::from_secs(2));
    }

    #[tool]
    fn text(bytes: usize) -> String {
        "x".repeat(bytes)
    }

    #[tool]
    fn quick(_text: Option<String>) {}
}

#[test]
fn reports_that_are_overtaken_are_dropped_and_the_last_goes_out() {
    for revision in [R4, R5] {
        let mut client = connect(Server::shared(crowd()), revision, &[]);
        client.call("count", json!({}));
        let done: Vec<f64> =
            client.progress().iter().map(|it| it["progress"].as_f64().unwrap()).collect();
        assert!(done.is_sorted() && done.len() < 500, "{} reports", done.len());
        assert_eq!((done[0], done.last()), (1.0, Some(&3000.0)));

        let mut raw = Raw::open(Server::shared(crowd()), revision, &[]);
        raw.send(
            1,
            "tools/call",
            json!({ "name": "count_and_stay", "_meta": { "progressToken": 1 } }),
        );
        assert!((0..500).any(|_| raw.next()["params"]["progress"] == 3000.0));
        raw.cancel(1);
    }
}

#[test]
fn updates_go_out_in_the_order_in_which_they_came() {
    let others: Vec<String> = (0..200).map(|it| format!("a://{it}")).collect();
    let all = [&others[..], &["z://last".into()]].concat();
    let mut raw = Raw::open(Server::shared(crowd()), R5, &[]);
    raw.send(
        1,
        "subscriptions/listen",
        json!({ "notifications": { "resourceSubscriptions": all } }),
    );
    raw.next();
    raw.call(2, "churn", json!({ "others": others, "last": "z://last" }));
    let updates = std::iter::repeat_with(|| raw.next()).filter(|it| it.get("method").is_some());
    assert_eq!(updates.take(201).map(|it| it["params"]["uri"].clone()).collect::<Vec<_>>(), all);
}

#[test]
fn a_cancelled_plain_handler_counts_until_it_returns() {
    let text = "x".repeat(6000);
    for (limits, what) in [
        (Limits { calls_in_flight: 1, ..Limits::default() }, "1 calls in flight"),
        (Limits { held_bytes: 10_000, ..Limits::default() }, "10000 bytes held for calls"),
    ] {
        let crowd = crowd();
        let mut raw = Raw::open(Server::shared(crowd.clone()).limits(limits), R4, &[]);
        raw.call(1, "slow_to_stop", json!({ "text": text }));
        crowd.0.wait();
        raw.cancel(1);
        let mut quick = || {
            std::thread::sleep(Duration::from_millis(2));
            raw.ask("tools/call", json!({ "name": "quick", "arguments": { "text": text } }))
        };
        let refusal = format!("the server is at its limit of {what}: try again later");
        assert!((0..10).all(|_| quick()["error"]["message"] == refusal), "{what}");
        crowd.0.wait();
        assert!((0..10_000).any(|_| quick().get("result").is_some()));
    }
}

#[test]
fn a_task_that_never_stops_talking_can_be_cancelled_and_then_counts_as_a_call() {
    let limits = Limits { calls_in_flight: 1, ..Limits::default() };
    let mut raw = Raw::open(Server::shared(crowd()).limits(limits), R5, &[Capability::Tasks]);
    let task = json!({ "taskId": raw.ask("tools/call", json!({ "name": "restless" }))["result"]["taskId"] });
    while raw.ask("tasks/get", task.clone())["result"]["statusMessage"] != "busy" {}
    raw.ask("tasks/cancel", task);
    assert!(
        (0..1000)
            .any(|_| raw.ask("tools/call", json!({ "name": "quick" }))["error"]["code"] == -32603)
    );
}

#[test]
fn the_replies_of_a_batch_count_as_held_bytes() {
    let limits = Limits { held_bytes: 25_000, ..Limits::default() };
    let mut raw = Raw::open(Server::shared(crowd()).limits(limits), R2, &[]);
    let batch = [1, 2, 3].map(|id| {
        raw.message(id, "tools/call", json!({ "name": "text", "arguments": { "bytes": 10_000 } }))
    });
    raw.wire.send(&json!(batch));
    let replies = raw.next();
    assert_eq!(
        replies.as_array().unwrap().iter().filter(|it| it["error"]["code"] == -32603).count(),
        1
    );
}

#[test]
fn subscribed_uris_count_as_held_bytes() {
    let limits = Limits { held_bytes: 10_000, ..Limits::default() };
    let mut raw = Raw::open(Server::shared(crowd()).limits(limits), R4, &[]);
    let [first, second] = ["a", "b"].map(|it| json!({ "uri": it.repeat(2000) }));
    assert!(raw.ask("resources/subscribe", first.clone()).get("result").is_some());
    assert_eq!(raw.ask("resources/subscribe", second.clone())["error"]["code"], -32603);
    raw.ask("resources/unsubscribe", first);
    assert!(raw.ask("resources/subscribe", second).get("result").is_some());
}

#[test]
fn what_would_be_kept_for_long_must_be_small() {
    let long = "x".repeat(20_000);
    let mut raw = Raw::unopened(Server::shared(crowd()), R4, &[]);
    let refused =
        raw.ask("initialize", initialize("2025-11-25", json!({ "experimental": { "a": long } })));
    assert_eq!(
        refused["error"]["message"],
        "invalid params: capabilities can take at most 16384 bytes"
    );
    let mut raw = raw.opened();
    raw.send(long, "ping", json!({}));
    assert_eq!(
        raw.next()["error"]["message"],
        "`id` must be an integer, or a string of at most 1 KiB"
    );
    raw.wire.send(&json!(vec![json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }); 1001]));
    assert_eq!(raw.next()["error"]["message"], "a batch can hold at most 1000 messages");
}
