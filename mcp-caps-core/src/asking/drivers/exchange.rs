//! One request, as the drivers see it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;

use super::Run;
use crate::{
    Limits,
    handler::{Error, ErrorKind, Notice, Origin, Question, Result, Returned, Signal, Standing},
    vocabulary::{Capability, Need, Negotiation},
    wire::{ErrorData, JsonObject},
};

/// The way to the client while a request is under way.
pub(crate) trait Outbound: Send + Sync {
    /// Waits first if the client is far behind.
    fn notify<'a>(&'a self, method: &'a str, params: JsonObject) -> BoxFuture<'a, ()>;

    /// From here on, an answer counts only from a caller with this standing.
    fn require(&self, _: &Arc<Standing>) {}

    /// Sends a request to the client. Dropping the future withdraws it.
    fn ask<'a>(&'a self, method: &'a str, params: Value)
    -> BoxFuture<'a, Result<Value, ErrorData>>;
}

pub(crate) struct Exchange {
    pub(crate) origin: Origin,
    pub(crate) outbound: Arc<dyn Outbound>,
}

/// How a request ends.
pub(crate) enum Round {
    Ended(Returned),
    Asks(InputRequired),
    StartsTask(Run, oneshot::Sender<Result<()>>),
}

pub(crate) struct InputRequired {
    pub(crate) requests: JsonObject,
    pub(crate) state: String,
}

impl Exchange {
    /// Runs the handler until this request must end: `Err` with the questions that it waits on.
    pub(super) async fn advance(&self, mut run: Run) -> Result<Round, (Run, Vec<Question>)> {
        loop {
            match run.next().await {
                Signal::Ended(outcome) => return Ok(Round::Ended(outcome)),
                Signal::Notice(notice) => self.deliver(notice).await,
                Signal::StartTask(started) => {
                    match self.origin.negotiation().require([Need::Capability(Capability::Tasks)]) {
                        Ok(()) => return Ok(Round::StartsTask(run, started)),
                        Err(refusal) => drop(started.send(Err(Error::refused(refusal)))),
                    }
                }
                Signal::Questions(questions) => {
                    let count = questions.len();
                    let allowed = gate(self.origin.negotiation(), questions);
                    if allowed.len() == count {
                        return Err((run, allowed));
                    }
                    // The handler sees the refusals first: they may end it.
                    run.call.ask_again(allowed);
                }
            }
        }
    }

    /// Sends a notice if the client opted in to it.
    pub(super) async fn deliver(&self, notice: Notice) {
        let params = JsonObject::default();
        let (method, params) = match (notice, &self.origin.progress_token) {
            (Notice::Own(method, own, need), _)
                if self.origin.negotiation().require([need]).is_ok() =>
            {
                (method, JsonObject::of(&own))
            }
            (Notice::Log(level, data, logger), _) if self.origin.wants_log(level) => (
                "notifications/message",
                params.with("level", &level).with_some("logger", logger).with("data", &data),
            ),
            (Notice::Progress { done, total, message }, Some(token)) => {
                let message = message.filter(|_| self.origin.revision().has_progress_messages());
                let params = params.with("progressToken", token).with("progress", &done);
                let params = params.with_some("total", total);
                ("notifications/progress", params.with_some("message", message))
            }
            (Notice::UrlCompleted(id), _) => {
                ("notifications/elicitation/complete", params.with("elicitationId", &id))
            }
            _ => return,
        };
        self.outbound.notify(method, params).await;
    }
}

/// The questions that may go out under `negotiation`. The others fail.
pub(super) fn gate(negotiation: &Negotiation, questions: Vec<Question>) -> Vec<Question> {
    let allow = |question: Question| match negotiation
        .require(question.needs.iter().map(Need::Capability))
    {
        Ok(()) => Some(question),
        Err(refusal) => {
            question.resolve(Err(Error::refused(refusal)));
            None
        }
    };
    questions.into_iter().filter(Question::is_awaited).filter_map(allow).collect()
}

pub(super) fn deadline(question: &Question, limits: &Limits) -> Duration {
    question.deadline.unwrap_or(if question.needs.contains(Capability::Roots) {
        limits.roots_deadline
    } else if question.needs.contains(Capability::Sampling) {
        limits.sampling_deadline
    } else {
        limits.person_deadline
    })
}

/// A round's answers come together, so it lasts as long as its most patient question.
pub(super) fn round_deadline(questions: &[Question], limits: &Limits) -> Duration {
    questions.iter().map(|it| deadline(it, limits)).max().unwrap_or_default()
}

/// The `inputRequests` of a result.
pub(crate) fn input_requests<'a>(questions: impl IntoIterator<Item = &'a Question>) -> JsonObject {
    #[derive(Serialize)]
    struct Request<'a> {
        method: &'a str,
        params: &'a Value,
    }
    let keyed = |it: &'a Question| (&it.key, Request { method: it.method, params: &it.params });
    JsonObject::of(&questions.into_iter().map(keyed).collect::<BTreeMap<_, _>>())
}

pub(crate) fn timed_out() -> Error {
    Error::new(ErrorKind::TimedOut, "the client did not answer in time")
}

pub(crate) fn client_gone() -> Error {
    Error::new(ErrorKind::Failed, "the server began to stop before the client answered")
}

pub(super) fn start_again(why: &str) -> ErrorData {
    let message = format!("{why}. Start the call again, without `requestState`.");
    ErrorData::invalid_params(message, None)
}
