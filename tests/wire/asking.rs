//! One table of scenarios, over every driver and revision.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_caps::Limits;

use crate::support::*;

/// Records each step that a body takes.
#[derive(Default)]
pub struct Steps(Mutex<Vec<String>>);

impl Steps {
    fn note(&self, step: impl Into<String>) {
        self.0.lock().unwrap().push(step.into());
    }

    pub fn count(&self, step: &str) -> usize {
        self.0.lock().unwrap().iter().filter(|it| *it == step).count()
    }

    async fn act(
        &self,
        scenario: &str,
        user: &Maybe<Elicitation>,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        self.note("before");
        once("prepare", async {
            self.note("once");
            Ok(())
        })
        .await?;
        let asked = async {
            match scenario {
                "confirm" => user.require()?.confirm("Sure?").await.map(|()| "confirmed".into()),
                "sample" => llm.complete("Hello").await,
                "in turn" => {
                    let first = llm.complete("Again").await?;
                    self.note("between");
                    Ok(first + &llm.complete("Again").await?)
                }
                _ => try_join!(llm.complete("Hello"), roots.list())
                    .map(|(text, roots)| text + &roots[0].uri),
            }
        };
        let answer = asked.await.inspect_err(|error| self.note(format!("{:?}", error.kind())))?;
        self.note("after");
        Ok(answer)
    }
}

#[server]
impl Steps {
    #[tool]
    async fn kept(
        &self,
        scenario: &str,
        user: &Maybe<Elicitation>,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        self.act(scenario, user, llm, roots).await
    }

    #[tool(idempotent, replay)]
    async fn replayed(
        &self,
        scenario: &str,
        user: &Maybe<Elicitation>,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        self.act(scenario, user, llm, roots).await
    }

    #[tool]
    async fn as_task(
        &self,
        scenario: &str,
        user: &Maybe<Elicitation>,
        llm: &Sampling,
        roots: &Roots,
        _: &Maybe<Tasks>,
    ) -> Result<String> {
        self.act(scenario, user, llm, roots).await
    }

    #[prompt]
    async fn kept_prompt(
        &self,
        scenario: &str,
        user: &Maybe<Elicitation>,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        self.act(scenario, user, llm, roots).await
    }

    #[resource("steps://{scenario}", replay)]
    async fn replayed_resource(
        &self,
        scenario: &str,
        user: &Maybe<Elicitation>,
        llm: &Sampling,
        roots: &Roots,
    ) -> Result<String> {
        self.act(scenario, user, llm, roots).await
    }

    #[tool]
    async fn roots(roots: &Roots) -> Result<String> {
        Ok(format!("{:?}", roots.list().await?.iter().map(|it| it.path()).collect::<Vec<_>>()))
    }

    #[tool]
    async fn open(url: &str, user: &UrlElicitation) -> Result<()> {
        user.open("Log in", url).await?.complete();
        Ok(())
    }

    #[tool]
    fn blocking(user: &Elicitation) -> Result<()> {
        user.confirm("Sure?").wait()
    }
}

pub const EVERYTHING: &[Capability] =
    &[Capability::Elicitation, Capability::Sampling, Capability::Roots, Capability::Tasks];

struct Scenario {
    name: &'static str,
    answers: Vec<Answer>,
    /// The text, or the kind of error.
    outcome: Result<&'static str, &'static str>,
    rounds: usize,
    from: Revision,
}

fn scenarios() -> Vec<Scenario> {
    let scenario = |name, answers: &[Answer], outcome, rounds, from| Scenario {
        name,
        answers: answers.to_vec(),
        outcome,
        rounds,
        from,
    };
    let confirm = |answer, outcome| scenario("confirm", &[answer], outcome, 1, R3);
    vec![
        confirm(Answer::yes(), Ok("confirmed")),
        confirm(Answer::decline(), Err("Declined")),
        confirm(Answer::form(json!({ "confirm": false })), Err("Declined")),
        confirm(
            Answer::raw(json!({ "action": "decline", "content": { "confirm": true } })),
            Err("Declined"),
        ),
        confirm(Answer::cancel(), Err("Cancelled")),
        confirm(Answer::raw(json!({ "action": "accept" })), Err("Malformed")),
        confirm(Answer::form(json!({ "confirm": "true" })), Err("Malformed")),
        confirm(Answer::raw(json!({ "roots": [] })), Err("Malformed")),
        confirm(Answer::raw(json!(true)), Err("Malformed")),
        scenario("sample", &[Answer::text("Hi")], Ok("Hi"), 1, R1),
        scenario("sample", &[Answer::raw(yes())], Err("Malformed"), 1, R1),
        scenario("in turn", &[Answer::text("A"), Answer::text("B")], Ok("AB"), 2, R1),
        scenario(
            "together",
            &[Answer::text("In "), Answer::roots(["file:///a"])],
            Ok("In file:///a"),
            1,
            R1,
        ),
    ]
}

#[test]
fn code_around_a_question_runs_once_except_under_replay() {
    for revision in Revision::ALL {
        for handler in ["kept", "replayed", "as_task", "kept_prompt", "replayed_resource"] {
            for scenario in scenarios().into_iter().filter(|it| revision >= it.from) {
                let steps = Arc::new(Steps::default());
                let mut client = connect(Server::shared(steps.clone()), revision, EVERYTHING);
                for answer in &scenario.answers {
                    client.answer(answer.clone());
                }
                let arguments = json!({ "scenario": scenario.name });
                let response = match handler {
                    "kept_prompt" => client.prompt(handler, arguments),
                    "replayed_resource" => {
                        client.read(&format!("steps://{}", scenario.name.replace(' ', "%20")))
                    }
                    _ => client.call(handler, arguments),
                };

                let case = format!("{handler} on {revision}, {:?}: {response:?}", scenario.answers);
                let reruns = if revision == R5 && handler.starts_with("replayed") {
                    scenario.rounds
                } else {
                    0
                };
                assert_eq!((steps.count("before"), steps.count("once")), (1 + reruns, 1), "{case}");
                assert_eq!(
                    steps.count("between"),
                    if scenario.name == "in turn" { reruns.max(1) } else { 0 },
                    "{case}"
                );
                assert_eq!(steps.count("after"), usize::from(scenario.outcome.is_ok()), "{case}");
                assert_eq!(client.questions().len(), scenario.answers.len(), "{case}");
                match scenario.outcome {
                    Ok(text) => assert_eq!(response.text(), text, "{case}"),
                    Err(kind) => {
                        assert!(response.failure().is_some() && steps.count(kind) == 1, "{case}")
                    }
                }
                let rounds = client
                    .transcript()
                    .iter()
                    .filter(|it| it.1["result"]["resultType"] == "input_required")
                    .count();
                assert_eq!(
                    rounds,
                    if revision == R5 && handler != "as_task" { scenario.rounds } else { 0 },
                    "{case}"
                );
            }
        }
    }
}

pub fn impatient() -> Limits {
    let moment = Duration::from_millis(20);
    Limits { person_deadline: moment, task_question_deadline: moment, ..Limits::default() }
}

#[test]
fn an_error_and_a_silence_are_kinds_of_their_own() {
    for (answer, limits, kind) in [
        (Answer::error("no window"), Limits::default(), "Failed"),
        (Answer::silence(), impatient(), "TimedOut"),
    ] {
        let steps = Arc::new(Steps::default());
        let mut client = connect(Server::shared(steps.clone()).limits(limits), R4, EVERYTHING);
        assert!(
            client
                .answer(answer)
                .call("kept", json!({ "scenario": "confirm" }))
                .failure()
                .is_some()
        );
        assert_eq!((steps.count(kind), steps.count("after")), (1, 0));
    }
    for handler in ["kept", "as_task"] {
        let steps = Arc::new(Steps::default());
        let mut raw = Raw::open(Server::shared(steps.clone()).limits(impatient()), R5, EVERYTHING);
        raw.ask("tools/call", json!({ "name": handler, "arguments": { "scenario": "confirm" } }));
        eventually(|| steps.count("TimedOut") == 1);
        assert_eq!(steps.count("after"), 0);
    }
}

#[test]
fn a_confirmation_is_one_required_boolean_with_no_default() {
    let mut client = connect(Steps::default(), R3, EVERYTHING);
    client.answer(Answer::yes()).call("kept", json!({ "scenario": "confirm" }));
    let schema = json!({ "type": "object", "properties": { "confirm": { "type": "boolean", "title": "Confirm" } }, "required": ["confirm"] });
    assert_eq!(client.questions()[0]["params"]["requestedSchema"], schema);
}

#[test]
fn other_calls_go_on_while_a_question_is_open() {
    let mut raw = Raw::open(Steps::default(), R4, EVERYTHING);
    raw.call(1, "kept", json!({ "scenario": "confirm" }));
    assert_eq!(raw.next()["method"], "elicitation/create");
    raw.send(2, "ping", json!({}));
    assert_eq!(raw.next()["id"], 2);
}

#[test]
fn silence_about_roots_ends_at_its_deadline() {
    let limits = Limits { roots_deadline: Duration::from_millis(500), ..Limits::default() };
    let mut raw = Raw::open(Server::new(Steps::default()).limits(limits), R4, EVERYTHING);
    raw.call(1, "roots", json!({}));
    let [question, withdrawal, reply] = [raw.next(), raw.next(), raw.next()];
    assert_eq!(
        (&withdrawal["method"], &withdrawal["params"]["requestId"]),
        (&json!("notifications/cancelled"), &question["id"])
    );
    assert_eq!(text(&reply), "the client did not answer in time");
}

#[test]
fn cancelling_a_call_cancels_its_question() {
    let steps = Arc::new(Steps::default());
    let mut raw = Raw::open(Server::shared(steps.clone()), R4, EVERYTHING);
    raw.call(1, "kept", json!({ "scenario": "confirm" }));
    let question = raw.next();
    raw.cancel(1);
    assert_eq!(raw.next()["params"]["requestId"], question["id"]);
    raw.reply(&question, yes());
    assert_eq!((raw.finish(), steps.count("after")), (vec![], 0));
}

#[cfg(unix)]
#[test]
fn roots_are_kept_only_while_the_client_would_announce_a_change() {
    let list = |client: &mut Client| client.call("roots", json!({})).text();
    let mut client = connect(Steps::default(), R4, &[Capability::RootsListChanged]);
    client
        .answer(Answer::roots(["file:///my%20work", "https://example.com/"]))
        .answer(Answer::roots(["file:///b"]));
    assert_eq!([list(&mut client), list(&mut client)], [r#"[Some("/my work"), None]"#; 2]);
    client.notify("notifications/roots/list_changed", json!({}));
    assert_eq!(list(&mut client), r#"[Some("/b")]"#);

    for (revision, declared) in [(R4, Capability::Roots), (R5, Capability::RootsListChanged)] {
        let mut client = connect(Steps::default(), revision, &[declared]);
        client.answer(Answer::roots(["file:///a"])).answer(Answer::roots(["file:///b"]));
        assert_ne!(list(&mut client), list(&mut client));
    }
}

#[test]
fn a_url_is_completed_on_the_revision_that_has_the_notification() {
    for revision in [R4, R5] {
        let mut client = connect(Steps::default(), revision, &[Capability::UrlElicitation]);
        assert_fails_with(
            &client.call("open", json!({ "url": "javascript:alert(1)" })),
            "http or https",
        );
        assert!(
            client
                .answer(Answer::yes())
                .call("open", json!({ "url": "https://example.com/a b" }))
                .is_ok()
        );
        let params = client.questions()[0]["params"].clone();
        assert_eq!(
            (&params["mode"], &params["url"]),
            (&json!("url"), &json!("https://example.com/a%20b"))
        );
        let completed: Vec<Value> =
            client.notifications().iter().map(|it| it["params"]["elicitationId"].clone()).collect();
        assert_eq!(completed, Vec::from_iter(params.get("elicitationId").cloned()));
        assert_eq!(completed.len(), usize::from(revision == R4));
    }
}

#[test]
fn a_plain_function_can_block_on_a_question() {
    for revision in [R4, R5] {
        assert!(
            connect(Steps::default(), revision, EVERYTHING)
                .answer(Answer::yes())
                .call("blocking", json!({}))
                .is_ok()
        );
    }
}
