//! Logs and progress for the client. Neither blocks, so both work in a plain `fn`.

use std::sync::Arc;

use serde_json::Value;

use super::{CallState, Level, Notice, Signal, param::view_of_call};
use crate::{manifest::Role, vocabulary::Feature};

/// Sends log messages to a client that asked for them. Taking it advertises `logging`.
pub struct Log(Arc<CallState>);

view_of_call!(Log, Role::Feature(Feature::Logging));

/// A [`Log`] whose messages name their logger.
pub struct Logger<'call>(&'call CallState, String);

macro_rules! levels {
    () => {
        /// Sends text or JSON, if the client asked for this level.
        pub fn at(&self, level: Level, data: impl Into<Value>) {
            self.send(level, data.into());
        }

        /// Logs at [`Level::Debug`].
        pub fn debug(&self, data: impl Into<Value>) {
            self.at(Level::Debug, data);
        }

        /// Logs at [`Level::Info`].
        pub fn info(&self, data: impl Into<Value>) {
            self.at(Level::Info, data);
        }

        /// Logs at [`Level::Warning`].
        pub fn warn(&self, data: impl Into<Value>) {
            self.at(Level::Warning, data);
        }

        /// Logs at [`Level::Error`].
        pub fn error(&self, data: impl Into<Value>) {
            self.at(Level::Error, data);
        }
    };
}

impl Log {
    levels!();

    /// Names the logger, such as `database`, in each message that is sent through what this gives.
    pub fn named(&self, logger: impl Into<String>) -> Logger<'_> {
        Logger(&self.0, logger.into())
    }

    fn send(&self, level: Level, data: Value) {
        self.0.notify(Notice::Log(level, data, None));
    }
}

impl Logger<'_> {
    levels!();

    fn send(&self, level: Level, data: Value) {
        self.0.notify(Notice::Log(level, data, Some(self.1.clone())));
    }
}

/// Reports progress to a client that sent a progress token. Inside a task it sets the status.
///
/// Progress must rise, so a report that does not is dropped.
pub struct Progress(Arc<CallState>);

view_of_call!(Progress, Role::Context);

impl Progress {
    /// Reports that `done` of `total` steps are done. Pass `None` if the total is unknown.
    pub fn report(&self, done: usize, total: impl Into<Option<usize>>) {
        self.post(done as f64, total.into().map(|it| it as f64), None);
    }

    /// Like [`report`](Self::report), with words to show.
    pub fn report_with(
        &self,
        done: usize,
        total: impl Into<Option<usize>>,
        message: impl Into<String>,
    ) {
        self.post(done as f64, total.into().map(|it| it as f64), Some(message.into()));
    }

    /// Like [`report_with`](Self::report_with), for amounts that are not whole, such as 0.25 of 1.0.
    /// An empty message is left out.
    pub fn report_fraction(
        &self,
        done: f64,
        total: impl Into<Option<f64>>,
        message: impl Into<String>,
    ) {
        self.post(
            done,
            total.into().filter(|it| it.is_finite()),
            Some(message.into()).filter(|it| !it.is_empty()),
        );
    }

    fn post(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let mut mailbox = self.0.mailbox();
        if done.is_finite() && mailbox.last_progress.is_none_or(|last| done > last) {
            mailbox.last_progress = Some(done);
            mailbox.post(Signal::Notice(Notice::Progress { done, total, message }));
        }
    }
}
