//! The tasks extension.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use mcp_caps::Limits;
use tokio::sync::Semaphore;

use crate::support::*;

struct Builder {
    gate: Semaphore,
    has_finished: AtomicBool,
}

fn builder(permits: usize) -> Arc<Builder> {
    Arc::new(Builder { gate: Semaphore::new(permits), has_finished: false.into() })
}

#[server]
impl Builder {
    #[tool]
    async fn build(&self, task: &Maybe<Tasks>, progress: &Progress) -> Result<bool> {
        progress.report_with(1, 2, "linking");
        drop(self.gate.acquire().await?);
        self.has_finished.store(true, SeqCst);
        Ok(task.check().is_some())
    }

    #[tool]
    async fn deploy(task: &Tasks, user: &Maybe<Elicitation>) -> Result<()> {
        task.status("Waiting for approval");
        user.require()?.confirm("Deploy?").await
    }

    #[tool(manual_task)]
    async fn ask_first(task: &Tasks, user: &Elicitation) -> Result<&'static str> {
        user.confirm("Start?").await?;
        task.start().await?;
        Ok("done")
    }
}

const TASKS: &[Capability] = &[Capability::Tasks, Capability::Elicitation];

fn start(raw: &mut Raw, tool: &str) -> Value {
    let created = raw.ask("tools/call", json!({ "name": tool }));
    assert_eq!(created["result"]["resultType"], "task", "{created}");
    json!({ "taskId": created["result"]["taskId"] })
}

fn poll_until(raw: &mut Raw, task: &Value, is_so: impl Fn(&Value) -> bool) -> Value {
    let mut replies = std::iter::repeat_with(|| raw.ask("tasks/get", task.clone())).take(100_000);
    replies.find(is_so).expect("it never happened")
}

#[test]
fn one_body_is_a_task_only_where_tasks_were_negotiated() {
    for (revision, capabilities, is_task) in
        [(R5, TASKS, true), (R5, &[], false), (R4, TASKS, false)]
    {
        let mut client = connect(Server::shared(builder(1)), revision, capabilities);
        assert_eq!(client.advertised().get("extensions").is_some(), revision == R5);
        assert_eq!(client.call("build", json!({})).text(), is_task.to_string());
        assert_eq!(client.progress().len(), usize::from(!is_task));
        if !is_task {
            assert_fails_with(&client.call("deploy", json!({})), "io.modelcontextprotocol/tasks");
            let code = if revision == R5 { -32021 } else { -32601 };
            assert_eq!(
                client.request("tasks/get", json!({ "taskId": "x" })).error_code(),
                Some(code)
            );
        }
    }
}

#[test]
fn progress_is_the_status_and_cancellation_stops_the_work() {
    let builder = builder(0);
    let mut raw = Raw::open(Server::shared(builder.clone()), R5, TASKS);
    let task = start(&mut raw, "build");
    let working = poll_until(&mut raw, &task, |it| it["result"]["statusMessage"] == "1/2: linking");
    assert_eq!(
        (&working["result"]["status"], &working["result"]["ttlMs"]),
        (&json!("working"), &Value::Null)
    );
    raw.ask("tasks/cancel", task.clone());
    assert_eq!(raw.ask("tasks/get", task)["result"]["status"], "cancelled");
    builder.gate.add_permits(1);
    raw.finish();
    assert!(!builder.has_finished.load(SeqCst));
}

#[test]
fn a_question_in_a_task_goes_only_to_a_request_that_can_take_it() {
    let mut raw = Raw::open(Server::shared(builder(0)), R5, TASKS);
    let task = start(&mut raw, "deploy");
    let asking = poll_until(&mut raw, &task, |it| it["result"]["status"] == "input_required");
    assert_eq!(asking["result"]["statusMessage"], "Waiting for approval");
    raw.capabilities.as_object_mut().unwrap().remove("elicitation");
    assert_eq!(raw.ask("tasks/get", task.clone())["error"]["code"], -32021);
    raw.ask(
        "tasks/update",
        json!({ "taskId": task["taskId"], "inputResponses": { "question": yes() } }),
    );
    let ended = poll_until(&mut raw, &task, |it| it["result"]["status"] == "completed");
    assert_eq!(ended["result"]["result"]["isError"], false);
}

#[test]
fn a_call_can_ask_before_it_becomes_a_task() {
    let mut client = connect(Server::shared(builder(0)), R5, TASKS);
    assert_eq!(client.answer(Answer::yes()).call("ask_first", json!({})).text(), "done");
    let calls = client.transcript().iter().filter(|it| it.0 == "tools/call");
    assert_eq!(
        calls.map(|it| &it.1["result"]["resultType"]).collect::<Vec<_>>(),
        ["input_required", "task"]
    );
}

#[test]
fn tasks_are_capped_and_only_finished_ones_expire() {
    let builder = builder(0);
    let limits = Limits { tasks: 1, task_retention: Duration::ZERO, ..Limits::default() };
    let mut raw = Raw::open(Server::shared(builder.clone()).limits(limits), R5, TASKS);
    let task = start(&mut raw, "build");
    assert!(text(&raw.ask("tools/call", json!({ "name": "build" }))).contains("limit of 1 tasks"));
    assert_eq!(raw.ask("tasks/get", task.clone())["result"]["status"], "working");
    builder.gate.add_permits(1);
    assert_eq!(
        poll_until(&mut raw, &task, |it| it.get("error").is_some())["error"]["code"],
        -32602
    );
    start(&mut raw, "build");
}

#[test]
fn a_result_that_was_fetched_makes_way_for_a_new_task() {
    let limits = Limits { tasks: 1, ..Limits::default() };
    let mut client = connect(Server::shared(builder(1)).limits(limits), R5, TASKS);
    assert!((0..3).all(|_| client.call("build", json!({})).is_ok()));
}

#[test]
fn cancelled_tasks_make_way_before_fetched_ones() {
    let builder = builder(0);
    let limits = Limits { tasks: 2, ..Limits::default() };
    let mut raw = Raw::open(Server::shared(builder.clone()).limits(limits), R5, TASKS);
    builder.gate.add_permits(1);
    let fetched = start(&mut raw, "build");
    poll_until(&mut raw, &fetched, |it| it["result"]["status"] == "completed");
    for _ in 0..5 {
        let task = start(&mut raw, "deploy");
        raw.ask("tasks/cancel", task);
    }
    assert_eq!(raw.ask("tasks/get", fetched)["result"]["status"], "completed");
}

#[test]
fn a_listener_is_sent_each_status_of_the_tasks_that_it_names() {
    let builder = builder(0);
    let mut raw = Raw::open(Server::shared(builder.clone()), R5, TASKS);
    let task = start(&mut raw, "build");
    poll_until(&mut raw, &task, |it| it["result"]["statusMessage"] == "1/2: linking");
    let listen = json!({ "notifications": { "taskIds": [task["taskId"], "unknown"] } });
    raw.send("stream", "subscriptions/listen", listen.clone());
    assert_eq!(raw.next()["params"]["notifications"], json!({ "taskIds": [task["taskId"]] }));
    // The protocol's own schema lacks the extension's notification.
    let next = || raw.wire.receive().unwrap();
    let first = next();
    assert_eq!(first["method"], "notifications/tasks");
    assert_eq!(first["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], "stream");
    assert_eq!(
        [&first["params"]["taskId"], &first["params"]["status"]],
        [&task["taskId"], &json!("working")]
    );
    builder.gate.add_permits(1);
    assert_eq!(next()["params"]["result"]["content"][0]["text"], "true");

    raw.capabilities = json!({});
    assert_eq!(raw.ask("subscriptions/listen", listen)["error"]["code"], -32021);
}
