//! What passes between a running handler and the driver that speaks for it.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    task::{Context, Poll, Waker},
    time::Duration,
};

use serde_json::Value;
use tokio::sync::oneshot;

use super::{Level, Produced, Result};
use crate::{
    quota::Share,
    vocabulary::{Capabilities, Need},
};

pub(crate) type Answers = BTreeMap<String, Value>;

/// How a handler ended. `None` if it panicked.
pub(crate) type Returned = Option<Result<Produced>>;

pub(crate) struct Question {
    pub(crate) key: String,
    /// Under Replay: the digest that its answer is filed under.
    pub(crate) identity: String,
    pub(crate) needs: Capabilities,
    pub(crate) method: &'static str,
    pub(crate) params: Value,
    pub(crate) deadline: Option<Duration>,
    pub(crate) reply: oneshot::Sender<Result<Value>>,
}

impl Question {
    pub(crate) fn resolve(self, answer: Result<Value>) {
        // A handler that has stopped waiting has no use for the answer.
        drop(self.reply.send(answer));
    }

    pub(crate) fn is_awaited(&self) -> bool {
        !self.reply.is_closed()
    }
}

pub(crate) enum Notice {
    /// With the name of its logger.
    Log(Level, Value, Option<String>),
    /// Of an extension of the author's, which the request that carries it must have negotiated.
    Own(&'static str, crate::schema::Object, Need),
    Progress {
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    /// For the client of a task.
    Status(String),
    /// The flow behind a URL has ended.
    UrlCompleted(String),
}

pub(crate) enum Signal {
    Notice(Notice),
    /// Questions that were awaited together.
    Questions(Vec<Question>),
    /// The handler wants to go on as a task, and waits to hear that it does.
    StartTask(oneshot::Sender<Result<()>>),
    Ended(Returned),
}

impl Signal {
    pub(crate) fn is_progress(&self) -> bool {
        matches!(self, Self::Notice(Notice::Progress { .. }))
    }
}

/// Under Replay: the answers and memoised steps of earlier rounds, by identity.
pub(crate) type Transcript = BTreeMap<String, Value>;

/// A `once` step of a stored task, before it begins or with its value. The handler waits for `stored`.
#[cfg(feature = "redis")]
pub(crate) struct Checkpoint {
    pub(crate) step: Option<(String, Value)>,
    pub(crate) is_nested: bool,
    pub(crate) stored: oneshot::Sender<()>,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    /// Asked during the current poll. They leave together when it ends.
    staged: Vec<Question>,
    signals: VecDeque<Signal>,
    is_closed: bool,
    driver: Option<Waker>,
    handler: Option<Waker>,
    occurrences: HashMap<String, u32>,
    /// Answers that came with no state.
    pub(crate) volunteered: Answers,
    pub(crate) transcript: Option<Transcript>,
    /// `once` steps under way. A Replay round must not end in the middle of one.
    pub(crate) steps_running: usize,
    /// Those, and the ones that have asked and are not over.
    pub(crate) steps_open: usize,
    /// Also true if an earlier round had the answer, or the client volunteered it.
    pub(crate) has_asked: bool,
    pub(crate) questions_asked: usize,
    /// The place among the calls in flight of the request under way. A cancelled handler keeps it
    /// until it returns.
    pub(crate) in_flight: Option<Share>,
    /// The place of a plain `fn` that runs on after its call was answered for.
    pub(crate) lingering: Option<Share>,
    /// Layers must see the end of each Replay round.
    pub(crate) is_layered: bool,
    /// The handler was stopped because its Replay round ends in questions.
    pub(crate) is_asking: bool,
    pub(crate) is_task: bool,
    /// All that stands before the body has let it pass.
    pub(crate) has_reached_body: bool,
    #[cfg(feature = "redis")]
    pub(crate) checkpoints: Option<tokio::sync::mpsc::UnboundedSender<Checkpoint>>,
    pub(crate) last_progress: Option<f64>,
}

impl Mailbox {
    /// A handler that outruns its client loses its oldest notices, not the server its memory.
    const MOST_SIGNALS: usize = 4096;
    /// Past this, a progress report takes the place of the one before.
    const LONG_QUEUE: usize = 64;

    pub(crate) fn post(&mut self, signal: Signal) {
        if self.is_closed {
            return;
        }
        let is_chatter = |it: &Signal| matches!(it, Signal::Notice(_)) && !it.is_progress();
        let surplus = match self.signals.len() {
            Self::LONG_QUEUE.. if signal.is_progress() => {
                self.signals.iter().rposition(Signal::is_progress)
            }
            Self::MOST_SIGNALS.. => self.signals.iter().position(is_chatter),
            _ => None,
        };
        if let Some(at) = surplus {
            self.signals.remove(at);
        }
        self.signals.push_back(signal);
        if let Some(driver) = self.driver.take() {
            driver.wake();
        }
    }

    pub(crate) fn stage(&mut self, question: Question) {
        self.questions_asked += 1;
        self.staged.push(question);
    }

    /// Puts unanswered questions back, to leave again once the handler has seen the other answers.
    pub(crate) fn restage(&mut self, questions: Vec<Question>) {
        self.staged.extend(questions);
        self.wake_handler();
    }

    /// Nobody will take a signal now. Dropping the questions fails them.
    pub(crate) fn close(&mut self) {
        self.is_closed = true;
        self.signals.clear();
        self.wake_handler();
    }

    pub(super) fn wake_handler(&mut self) {
        if let Some(handler) = self.handler.take() {
            handler.wake();
        }
    }

    /// Ends a poll of the handler.
    pub(crate) fn release(&mut self, handler: Option<&Waker>) {
        self.handler = handler.cloned().or(self.handler.take());
        self.staged.retain(Question::is_awaited);
        if !self.staged.is_empty() && self.steps_running == 0 {
            let questions = std::mem::take(&mut self.staged);
            self.post(Signal::Questions(questions));
        }
    }

    pub(crate) fn put_back(&mut self, signal: Signal) {
        self.signals.push_front(signal);
    }

    pub(crate) fn poll_signal(&mut self, cx: &Context<'_>) -> Poll<Signal> {
        let signal = self.signals.pop_front();
        if signal.is_none() {
            self.driver = Some(cx.waker().clone());
        }
        signal.map_or(Poll::Pending, Poll::Ready)
    }

    pub(crate) fn has_numbered(&self, numbered: &str) -> bool {
        self.occurrences.contains_key(
            numbered.trim_start_matches("failed ").split('#').next().unwrap_or_default(),
        )
    }

    /// What [`numbered`](Self::numbered) will give next, for a name that it has had.
    pub(crate) fn next_numbered(&self, name: &str) -> String {
        format!("{name}#{}", self.occurrences[name] + 1)
    }

    /// `name` the first time, and then `name#2` and so on.
    pub(crate) fn numbered(&mut self, name: String) -> String {
        let count = self.occurrences.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 { name } else { format!("{name}#{count}") }
    }
}
