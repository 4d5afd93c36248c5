//! One request, as the drivers see it.

use std::time::Duration;

use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        CustomNotification, InputRequests, ProgressNotification, ProgressNotificationParam,
        ServerNotification,
    },
};
use serde_json::json;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Outcome, Run, run::Event};
use crate::{
    Limits,
    handler::{Error, ErrorKind, Notice, Origin, Question, Result, Signal},
    vocabulary::{Capability, Need, Negotiation, Revision},
};

pub(crate) struct Exchange {
    pub(crate) origin: Origin,
    pub(crate) peer: Peer<RoleServer>,
    pub(crate) cancellation: CancellationToken,
}

/// How a request ends on 2026-07-28.
pub(crate) enum Round {
    Ended(Outcome),
    Asks(InputRequired),
    StartsTask(Run, oneshot::Sender<Result<()>>),
    /// The client no longer wants a reply.
    Cancelled,
}

pub(crate) struct InputRequired {
    pub(crate) requests: InputRequests,
    pub(crate) state: String,
}

impl Exchange {
    /// Runs the handler until this request must end: `Err` with the questions that it waits on.
    pub(super) async fn advance(&self, mut run: Run) -> Result<Round, (Run, Vec<Question>)> {
        loop {
            let event = tokio::select! {
                biased;
                () = self.cancellation.cancelled() => return Ok(Round::Cancelled),
                event = run.next() => event,
            };
            match event {
                Event::Ended(outcome) => return Ok(Round::Ended(outcome)),
                Event::Signal(Signal::Notice(notice)) => self.deliver(notice).await,
                Event::Signal(Signal::StartTask(started)) => {
                    match self.origin.negotiation().require([Need::Capability(Capability::Tasks)]) {
                        Ok(()) => return Ok(Round::StartsTask(run, started)),
                        Err(refusal) => drop(started.send(Err(Error::refused(refusal)))),
                    }
                }
                Event::Signal(Signal::Questions(questions)) => {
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
        let custom = |method: &str, params| {
            ServerNotification::CustomNotification(CustomNotification::new(method, Some(params)))
        };
        let notification = match (notice, &self.origin.progress_token) {
            (Notice::Log(level, data), _) if self.origin.wants_log(level) => {
                custom("notifications/message", json!({ "level": level, "data": data }))
            }
            (Notice::Progress { done, total, message }, Some(token)) => {
                let mut params = ProgressNotificationParam::new(token.clone(), done as f64);
                params.total = total.map(|it| it as f64);
                params.message =
                    message.filter(|_| self.origin.revision() >= Revision::V2025_03_26);
                ServerNotification::ProgressNotification(ProgressNotification::new(params))
            }
            (Notice::UrlCompleted(id), _) => {
                custom("notifications/elicitation/complete", json!({ "elicitationId": id }))
            }
            _ => return,
        };
        if let Err(error) = self.peer.send_notification(notification).await {
            tracing::debug!(%error, "a notification was not delivered");
        }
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

pub(super) fn input_requests<'a>(
    questions: impl IntoIterator<Item = &'a Question>,
) -> Result<InputRequests, ErrorData> {
    let typed = |it: &Question| {
        let request = serde_json::from_value(json!({ "method": it.method, "params": it.params }));
        Ok((it.key.clone(), request?))
    };
    questions.into_iter().map(typed).collect::<serde_json::Result<_>>().map_err(|error| {
        tracing::error!(%error, "a question does not fit the protocol");
        ErrorData::internal_error("the handler's question does not fit the protocol", None)
    })
}

pub(super) fn timed_out() -> Error {
    Error::new(ErrorKind::TimedOut, "the client did not answer in time")
}

pub(super) fn client_gone() -> Error {
    Error::new(ErrorKind::Failed, "the connection closed before the client answered")
}

pub(super) fn start_again(why: &str) -> ErrorData {
    let message = format!("{why}. Start the call again, without `requestState`.");
    ErrorData::invalid_params(message, None)
}
