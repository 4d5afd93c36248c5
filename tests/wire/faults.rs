//! Clients and handlers that misbehave.

use std::{
    sync::{
        Arc, Barrier,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use mcp_caps::{Declaration, Limits};
use tokio::io::AsyncWriteExt;

use crate::{
    asking::{EVERYTHING, Steps, impatient},
    support::*,
};

struct Worker {
    started: AtomicUsize,
    stopped: AtomicUsize,
    meeting: Barrier,
}

struct CountOnDrop<'a>(&'a AtomicUsize);

impl Drop for CountOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

fn worker() -> Arc<Worker> {
    Arc::new(Worker { started: 0.into(), stopped: 0.into(), meeting: Barrier::new(2) })
}

#[server]
impl Worker {
    #[tool]
    async fn forever(&self) {
        self.started.fetch_add(1, SeqCst);
        let _stopped = CountOnDrop(&self.stopped);
        std::future::pending().await
    }

    #[tool]
    fn spin(&self, cancellation: &Cancellation) -> Result<()> {
        self.started.fetch_add(1, SeqCst);
        let _stopped = CountOnDrop(&self.stopped);
        loop {
            cancellation.check()?;
            std::thread::yield_now();
        }
    }

    #[tool]
    fn meet(&self) {
        self.meeting.wait();
    }

    #[tool]
    fn held(&self) {
        self.started.fetch_add(1, SeqCst);
        let _stopped = CountOnDrop(&self.stopped);
        self.meet();
    }

    #[tool]
    async fn brief(&self) {
        self.started.fetch_add(1, SeqCst);
        tokio::time::sleep(Duration::from_millis(1)).await;
    }

    #[tool]
    async fn tagged(tag: u32, llm: &Maybe<Sampling>, roots: &Maybe<Roots>) -> String {
        tokio::time::sleep(Duration::from_millis(u64::from(tag % 7))).await;
        format!("{tag} {} {}", llm.check().is_some(), roots.check().is_some())
    }
}

#[test]
fn cancellation_stops_a_handler_and_drops_its_reply() {
    for (revision, tool) in [(R4, "forever"), (R5, "forever"), (R4, "spin"), (R5, "spin")] {
        let worker = worker();
        let mut raw = Raw::open(Server::shared(worker.clone()), revision, &[]);
        raw.call(1, tool, json!({}));
        eventually(|| worker.started.load(SeqCst) == 1);
        raw.cancel(1);
        eventually(|| worker.stopped.load(SeqCst) == 1);
        assert!(raw.finish().is_empty());
    }
}

#[test]
fn a_function_that_blocks_stalls_no_other_call() {
    let mut raw = Raw::open(Server::shared(worker()), R4, &[]);
    raw.call(1, "meet", json!({}));
    raw.call(2, "meet", json!({}));
    assert!(raw.finish().iter().map(|it| it.get("result").is_some()).eq([true, true]));
}

#[test]
fn a_cancellation_that_races_completion_costs_no_other_reply() {
    let worker = worker();
    let mut raw = Raw::open(Server::shared(worker.clone()), R4, &[]);
    for id in 0..400 {
        raw.call(id, "brief", json!({}));
        if id % 2 == 1 {
            std::thread::sleep(Duration::from_micros(id * 4));
            raw.cancel(id);
        }
    }
    let replies = raw.finish();
    for id in 0..400 {
        let count =
            replies.iter().filter(|it| it["id"] == id && it.get("result").is_some()).count();
        assert!(count == 1 || count == 0 && id % 2 == 1, "{count} replies to {id}");
    }
    assert!(replies.iter().all(|it| it["result"]["isError"] == false));
    assert!(worker.started.load(SeqCst) >= replies.len());
}

#[test]
fn the_result_of_a_cancelled_call_never_answers_the_next_with_its_id() {
    for revision in [R4, R5] {
        let worker = worker();
        let mut raw = Raw::open(Server::shared(worker.clone()), revision, &[]);
        raw.call(1, "held", json!({}));
        eventually(|| worker.started.load(SeqCst) == 1);
        raw.cancel(1);
        raw.call(1, "forever", json!({}));
        eventually(|| worker.started.load(SeqCst) == 2);
        worker.meeting.wait();
        eventually(|| worker.stopped.load(SeqCst) == 1);
        raw.call(2, "brief", json!({}));
        assert_eq!(raw.next()["id"], 2);
        raw.cancel(1);
        assert_eq!(raw.finish(), [] as [Value; 0]);
    }
}

#[tokio::test]
async fn dropping_the_future_that_serves_stops_its_jobs_and_its_calls() {
    struct Watching(Arc<Worker>);

    #[server]
    impl Watching {
        #[background]
        async fn job(&self) {
            self.0.forever().await;
        }

        #[tool]
        async fn call(&self) {
            self.0.forever().await;
        }
    }
    let worker = worker();
    let until = async |count: &AtomicUsize| {
        while count.load(SeqCst) < 2 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let lines = [
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": initialize("", json!({})) }),
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "call" } }),
    ];
    let (mut client, input) = tokio::io::duplex(1 << 16);
    client.write_all(lines.map(|it| format!("{it}\n")).concat().as_bytes()).await.unwrap();
    tokio::select! {
        _ = Server::new(Watching(worker.clone())).serve_streams(input, tokio::io::sink()) => panic!(),
        () = until(&worker.started) => {}
    }
    tokio::time::timeout(Duration::from_secs(20), until(&worker.stopped)).await.unwrap();
}

#[test]
fn concurrent_calls_each_see_their_own_capabilities() {
    let mut raw = Raw::open(Server::shared(worker()), R5, &[]);
    let declared = |tag: u64| [tag.is_multiple_of(2), tag.is_multiple_of(3)];
    for tag in 0..1000 {
        let capabilities = [Capability::Sampling, Capability::Roots].into_iter().zip(declared(tag));
        raw.capabilities =
            Declaration::of(&capabilities.filter(|it| it.1).map(|it| it.0).collect::<Vec<_>>())
                .to_json();
        raw.call(tag, "tagged", json!({ "tag": tag }));
    }
    let replies = raw.finish();
    assert_eq!(replies.len(), 1000);
    for reply in replies {
        let tag = reply["id"].as_u64().unwrap();
        assert_eq!(text(&reply), format!("{tag} {} {}", declared(tag)[0], declared(tag)[1]));
    }
}

#[test]
fn calls_past_the_limit_and_reused_ids_are_refused_and_a_shutdown_answers_the_rest() {
    let limits = Limits {
        calls_in_flight: 1,
        shutdown_grace: Duration::from_millis(20),
        ..Limits::default()
    };
    let mut raw = Raw::open(Server::shared(worker()).limits(limits), R4, &[]);
    raw.call(1, "forever", json!({}));
    raw.call(1, "brief", json!({}));
    assert_eq!(raw.next()["error"]["message"], "a request with this id is still in flight");
    raw.call(2, "brief", json!({}));
    assert_eq!(
        raw.next()["error"]["message"],
        "the server is at its limit of 1 calls in flight: try again later"
    );
    assert_eq!(raw.finish()[0]["error"]["message"], "the server shut down before the call ended");
}

#[test]
fn a_client_that_vanishes_confirms_nothing() {
    for revision in [R4, R5] {
        let steps = Arc::new(Steps::default());
        let mut raw = Raw::open(Server::shared(steps.clone()), revision, EVERYTHING);
        raw.call(1, "kept", json!({ "scenario": "confirm" }));
        raw.next();
        raw.finish();
        eventually(|| steps.count("Failed") == 1);
        assert_eq!(steps.count("after"), 0);
    }
}

#[test]
fn an_answer_just_before_the_end_of_the_input_counts() {
    let mut raw = Raw::open(Steps::default(), R4, EVERYTHING);
    raw.call(1, "kept", json!({ "scenario": "confirm" }));
    raw.reply(&raw.next(), yes());
    assert_eq!(text(&raw.finish()[0]), "confirmed");
}

#[test]
fn a_late_or_repeated_answer_does_nothing() {
    let steps = Arc::new(Steps::default());
    let mut raw = Raw::open(Server::shared(steps.clone()).limits(impatient()), R4, EVERYTHING);
    raw.call(1, "kept", json!({ "scenario": "confirm" }));
    let (question, _withdrawal, reply) = (raw.next(), raw.next(), raw.next());
    assert_eq!(reply["result"]["isError"], true);
    raw.reply(&question, yes());
    assert_eq!((raw.finish(), steps.count("after")), (vec![], 0));

    let mut raw = Raw::open(Steps::default(), R4, EVERYTHING);
    raw.call(1, "kept", json!({ "scenario": "in turn" }));
    let sampled = |text| json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": text } });
    let first = raw.next();
    raw.reply(&first, sampled("A"));
    let second = raw.next();
    raw.reply(&first, sampled("A"));
    raw.reply(&second, sampled("B"));
    assert_eq!(text(&raw.next()), "AB");
}

#[test]
fn live_questions_share_the_cap_on_waiting_handlers() {
    let steps = Arc::new(Steps::default());
    let limits = Limits { waiting_handlers: 2, ..Limits::default() };
    let mut raw = Raw::open(Server::shared(steps.clone()).limits(limits), R4, EVERYTHING);
    (0..5).for_each(|id| raw.call(id, "kept", json!({ "scenario": "confirm" })));
    eventually(|| steps.count("TimedOut") == 3);
    assert_eq!(raw.finish().iter().filter(|it| it["result"]["isError"] == true).count(), 5);
}
