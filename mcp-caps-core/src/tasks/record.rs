//! What a client can learn of a task.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    asking::drivers::input_requests,
    handler::{Question, Standing},
    quota::Owner,
    wire::{ErrorData, JsonObject},
};

const POLL_INTERVAL_MS: u64 = 500;

pub(super) struct Record {
    pub(super) owner: Owner,
    /// `None` until its handler is known.
    pub(super) standing: Option<Arc<Standing>>,
    pub(super) created: Timestamp,
    pub(super) updated: Timestamp,
    pub(super) message: Option<String>,
    /// Each with its deadline.
    pub(super) questions: Vec<(Instant, Question)>,
    pub(super) ending: Option<Ending>,
}

pub(super) enum Ending {
    Completed(JsonObject),
    Failed(ErrorData),
    Cancelled,
}

impl Ending {
    /// Why a handler failed, which may be a result with `isError`.
    pub(super) fn reason(&self) -> Option<String> {
        match self {
            Self::Completed(result) => {
                Some(result.to_value().ok()?["content"][0]["text"].as_str()?.into())
            }
            Self::Failed(error) => Some(error.message.to_string()),
            Self::Cancelled => None,
        }
    }
}

impl Record {
    pub(super) fn new(owner: Owner) -> Self {
        let now = Timestamp::now();
        Self {
            owner,
            standing: None,
            created: now,
            updated: now,
            message: None,
            questions: Vec::new(),
            ending: None,
        }
    }

    /// Resolves each question that `answer_to` has an answer to.
    pub(super) fn answer(&mut self, mut answer_to: impl FnMut(&Question) -> Option<Value>) {
        for (deadline, question) in std::mem::take(&mut self.questions) {
            match answer_to(&question) {
                Some(answer) => {
                    self.updated = Timestamp::now();
                    question.resolve(Ok(answer));
                }
                None => self.questions.push((deadline, question)),
            }
        }
    }

    /// The task as `tasks/get` gives it.
    pub(super) fn describe(&self, id: &str, retention: Duration) -> JsonObject {
        // The time to live counts from creation, and a running task has no end to it.
        let ttl = self.ending.as_ref().and_then(|_| {
            let ran = self.updated.duration_since(self.created).unsigned_abs();
            u64::try_from(ran.saturating_add(retention).as_millis()).ok()
        });
        let task = JsonObject::sized(256)
            .with("taskId", id)
            .with_some("statusMessage", self.message.as_ref())
            .with("createdAt", &format_args!("{}", self.created))
            .with("lastUpdatedAt", &format_args!("{}", self.updated))
            .with("ttlMs", &ttl)
            .with("pollIntervalMs", &POLL_INTERVAL_MS);
        match &self.ending {
            Some(Ending::Completed(result)) => {
                task.with("status", "completed").with_object("result", result)
            }
            Some(Ending::Failed(error)) => task.with("status", "failed").with("error", error),
            Some(Ending::Cancelled) => task.with("status", "cancelled"),
            None if self.questions.is_empty() => task.with("status", "working"),
            None => {
                let requests = input_requests(self.questions.iter().map(|it| &it.1));
                task.with("status", "input_required").with_object("inputRequests", &requests)
            }
        }
    }
}
