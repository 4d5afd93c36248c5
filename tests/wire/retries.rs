//! The state that a client carries between rounds on 2026-07-28.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use mcp_caps::Limits;

use crate::{
    asking::{EVERYTHING, Steps, impatient},
    support::*,
};

pub fn first_round(raw: &mut Raw, tool: &str, scenario: &str) -> Value {
    let mut params = json!({ "name": tool, "arguments": { "scenario": scenario } });
    let result = raw.ask("tools/call", params.clone())["result"].take();
    params["requestState"] = result["requestState"].clone();
    for key in result["inputRequests"].as_object().unwrap().keys() {
        params["inputResponses"][key] = yes();
    }
    params
}

fn with(params: &Value, key: &str, value: Value) -> Value {
    let mut changed = params.clone();
    changed[key] = value;
    changed
}

#[track_caller]
fn assert_told_to_start_again(reply: &Value) {
    assert_eq!(reply["error"]["code"], -32602, "{reply}");
    assert!(reply["error"]["message"].as_str().unwrap().contains("Start the call again"));
}

#[test]
fn a_wrong_retry_is_refused_and_does_not_spoil_the_honest_one() {
    for (tool, other) in [("kept", "replayed"), ("replayed", "kept"), ("kept", "as_task")] {
        let steps = Arc::new(Steps::default());
        let mut raw = Raw::open(Server::shared(steps.clone()), R5, EVERYTHING);
        let honest = first_round(&mut raw, tool, "confirm");
        let altered = format!("{}A", honest["requestState"].as_str().unwrap());
        for wrong in [
            with(&honest, "requestState", altered.into()),
            with(&honest, "name", other.into()),
            with(&honest, "arguments", json!({ "scenario": "sample" })),
        ] {
            assert_told_to_start_again(&raw.ask("tools/call", wrong));
        }
        let declared = std::mem::replace(&mut raw.capabilities, json!({ "roots": {} }));
        assert_eq!(raw.ask("tools/call", honest.clone())["error"]["code"], -32021);
        assert_eq!((steps.count("before"), steps.count("after")), (1, 0));

        raw.capabilities = declared;
        assert_eq!(text(&raw.ask("tools/call", honest)), "confirmed");
    }
}

#[test]
fn a_handle_is_single_use_even_when_two_retries_race() {
    let steps = Arc::new(Steps::default());
    let mut raw = Raw::open(Server::shared(steps.clone()), R5, EVERYTHING);
    let retry = first_round(&mut raw, "kept", "confirm");
    raw.send(1, "tools/call", retry.clone());
    raw.send(2, "tools/call", retry);
    let (won, lost): (Vec<Value>, Vec<Value>) =
        [raw.next(), raw.next()].into_iter().partition(|it| it.get("result").is_some());
    assert_eq!((text(&won[0]), steps.count("after")), ("confirmed", 1));
    assert_told_to_start_again(&lost[0]);
}

#[test]
fn state_expires() {
    for tool in ["kept", "replayed"] {
        let steps = Arc::new(Steps::default());
        let mut raw = Raw::open(Server::shared(steps.clone()).limits(impatient()), R5, EVERYTHING);
        let retry = first_round(&mut raw, tool, "confirm");
        std::thread::sleep(2 * impatient().person_deadline);
        eventually(|| tool == "replayed" || steps.count("TimedOut") == 1);
        assert_told_to_start_again(&raw.ask("tools/call", retry));
        assert_eq!(steps.count("after"), 0);
    }
}

#[test]
fn a_question_left_unanswered_is_asked_again() {
    for tool in ["kept", "replayed"] {
        let mut raw = Raw::open(Steps::default(), R5, EVERYTHING);
        let retry = first_round(&mut raw, tool, "together");
        let partial = with(
            &retry,
            "inputResponses",
            json!({ "question#2": { "roots": [{ "uri": "a:b" }] }, "other": yes() }),
        );
        let again = &raw.ask("tools/call", partial)["result"]["inputRequests"];
        assert_eq!(
            again.as_object().unwrap().values().map(|it| &it["method"]).collect::<Vec<_>>(),
            ["sampling/createMessage"]
        );
    }
}

#[test]
fn the_oldest_waiting_handler_makes_way_at_either_cap() {
    for limits in [
        Limits { waiting_handlers: 2, ..Limits::default() },
        Limits { waiting_bytes: 50, ..Limits::default() },
    ] {
        let steps = Arc::new(Steps::default());
        let mut raw = Raw::open(Server::shared(steps.clone()).limits(limits), R5, EVERYTHING);
        let retries: Vec<Value> =
            (0..5).map(|_| first_round(&mut raw, "kept", "confirm")).collect();
        eventually(|| steps.count("TimedOut") == 3);
        assert_told_to_start_again(&raw.ask("tools/call", retries[2].clone()));
        assert_eq!(text(&raw.ask("tools/call", retries[3].clone())), "confirmed");
    }
}

#[test]
fn a_rotated_key_still_opens_and_a_dropped_one_does_not() {
    let (old, new) = ("the old secret that is long enough", "the new secret that is long enough");
    let replica = |secrets: String| {
        Raw::open(Server::new(Steps::default()).state_key(secrets), R5, EVERYTHING)
    };
    let retry = first_round(&mut replica(old.into()), "replayed", "confirm");
    assert_eq!(
        text(&replica(format!("{new}, {old}")).ask("tools/call", retry.clone())),
        "confirmed"
    );
    assert_told_to_start_again(&replica(new.into()).ask("tools/call", retry));
}

#[test]
fn state_that_the_first_release_sealed_still_opens() {
    const SEALED: &str = "-xou71IUD6tvsUsiw5oJ4eP0FCucSTCzLrqYlk9aAtllSvyD7qsDqL6gPpCXFRzEMVAeA7aRldJw8Xnp6_HMxMXSgKMEcqEb7CHm6Etvlkz4O3WY-LRrU4hraB96U3A8sV-r4jkzcJ1lBxcL7chQB8Vlov3dfWyaDI0QbzIdJjozE2LxD9jgoFR-llJPBmtV7lF52Rr_K48Y2syRXREYC5Pi4HhqqK8";
    struct Pinned;
    #[server(name = "pinned")]
    impl Pinned {
        #[tool(read_only, replay)]
        async fn pinned(text: String, user: &Elicitation) -> Result<String> {
            let kept = once("step", async { Ok("from this build".to_string()) }).await?;
            user.confirm(format!("Keep {text}?")).await.map(|()| kept)
        }
    }
    let mut raw =
        Raw::open(Server::new(Pinned).state_key("the key of the pinned state"), R5, EVERYTHING);
    let retry = json!({ "name": "pinned", "arguments": { "text": "it" }, "requestState": SEALED, "inputResponses": { "question": yes() } });
    assert_eq!(text(&raw.ask("tools/call", retry)), "from the release");
}

#[test]
#[should_panic = "at least 16 characters"]
fn a_guessable_key_stops_the_server() {
    connect(Server::new(Steps::default()).state_key("secret"), R5, &[]);
}

#[derive(Form)]
struct Name {
    name: String,
}

#[derive(Default)]
struct Rounds {
    runs: AtomicUsize,
    lock: tokio::sync::Mutex<()>,
}

#[server]
impl Rounds {
    #[tool(read_only, replay)]
    async fn shifting(&self, user: &Elicitation) -> Result<()> {
        user.confirm(format!("Delete {} files?", self.runs.fetch_add(1, SeqCst))).await
    }

    #[tool(read_only, replay)]
    async fn memoised(&self, user: &Elicitation) -> Result<usize> {
        let step = once("count", async {
            let run = self.runs.fetch_add(1, SeqCst);
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            Ok((run, "a private value".to_owned()))
        });
        Ok(try_join!(user.confirm("Sure?"), step)?.1.0)
    }

    #[tool]
    async fn keyed(named: bool, user: &Elicitation) -> Result<String> {
        let asking = user.form::<Name>("Who?");
        let Name { name } = if named { asking.key("who").await? } else { asking.await? };
        user.confirm("Sure?").key("sure").await?;
        Ok(name)
    }

    #[tool]
    async fn twice(user: &Elicitation, llm: &Maybe<Sampling>) -> Result<String> {
        let llm = llm.require()?;
        user.confirm("Sure?").await?;
        llm.complete("Hello").await
    }

    #[tool]
    async fn queued(&self, user: &Elicitation) -> Result<()> {
        let briefly = async {
            let _held = self.lock.lock().await;
            self.runs.fetch_add(1, SeqCst);
            Ok(())
        };
        try_join!(user.confirm("Sure?"), briefly).map(drop)
    }
}

#[test]
fn an_answer_counts_only_for_the_question_that_was_asked() {
    let mut client = connect(Rounds::default(), R5, EVERYTHING);
    let response =
        client.answer(Answer::yes()).answer(Answer::silence()).call("shifting", json!({}));
    assert_eq!(response.result()["resultType"], "input_required");
    assert_eq!(client.questions()[1]["params"]["message"], "Delete 1 files?");
}

#[test]
fn a_round_waits_for_a_step_that_is_under_way() {
    let mut client = connect(Rounds::default(), R5, EVERYTHING);
    assert_eq!(client.answer(Answer::yes()).call("memoised", json!({})).text(), "0");
}

#[test]
fn an_answer_with_no_state_counts_under_a_named_key_and_never_for_confirm() {
    let mut raw = Raw::open(Rounds::default(), R5, EVERYTHING);
    let ada = json!({ "action": "accept", "content": { "name": "Ada" } });
    let mut keys_asked = |named| {
        let params = json!({ "name": "keyed", "arguments": { "named": named }, "inputResponses": { "who": ada, "question": ada, "sure": yes() } });
        raw.ask("tools/call", params)["result"]["inputRequests"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!([keys_asked(true), keys_asked(false)], [["sure"], ["question"]]);
}

#[test]
fn each_question_is_gated_by_the_request_that_it_would_go_out_on() {
    let mut raw = Raw::open(Rounds::default(), R5, EVERYTHING);
    let state = raw.ask("tools/call", json!({ "name": "twice" }))["result"]["requestState"].take();
    raw.capabilities = json!({ "elicitation": {} });
    let reply = raw.ask(
        "tools/call",
        json!({ "name": "twice", "requestState": state, "inputResponses": { "question": yes() } }),
    );
    assert_eq!(reply["error"]["data"]["requiredCapabilities"], json!({ "sampling": {} }));
}

#[test]
fn a_waiting_handler_keeps_running() {
    let rounds = Arc::new(Rounds::default());
    let held = rounds.lock.try_lock().unwrap();
    let mut raw = Raw::open(Server::shared(rounds.clone()), R5, EVERYTHING);
    assert_eq!(
        raw.ask("tools/call", json!({ "name": "queued" }))["result"]["resultType"],
        "input_required"
    );
    drop(held);
    eventually(|| rounds.runs.load(SeqCst) == 1);
}

#[test]
fn steps_that_failed_or_are_nested_keep_their_places_in_later_rounds() {
    #[derive(Default)]
    struct Batches(AtomicUsize);
    #[server]
    impl Batches {
        #[tool(idempotent, replay)]
        async fn send(&self, user: &Elicitation) -> Result<Vec<usize>> {
            let count = async || Ok(self.0.fetch_add(1, SeqCst));
            let flaky =
                async || Some(count().await?).filter(|it| *it > 0).context("the first try fails");
            let mut sent = vec![match once("charge", flaky()).await {
                Ok(first_try) => first_try,
                Err(_) => once("charge", flaky()).await?,
            }];
            for _ in 0..2 {
                let batch = async {
                    let page = once("page", count()).await?;
                    user.confirm("The next?").await.map(|()| page)
                };
                sent.push(once("batch", batch).await?);
            }
            user.confirm("Done?").await.map(|()| sent)
        }
    }
    let mut client = connect(Batches::default(), R5, &[Capability::Elicitation]);
    let sent = client
        .answer(Answer::yes())
        .answer(Answer::yes())
        .answer(Answer::yes())
        .call("send", json!({}));
    assert_eq!((sent.text(), client.questions().len()), ("[1,2,3]".into(), 3));
}
