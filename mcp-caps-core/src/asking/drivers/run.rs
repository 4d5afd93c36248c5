use std::{future::poll_fn, sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use crate::handler::{CallState, Notice, Returned, Signal};

/// Progress goes out at this interval, after a burst of as many reports as fit into a second.
const REPORT_INTERVAL: Duration = Duration::from_millis(50);
const BURST: Duration = Duration::from_secs(1);

/// A handler in motion, as the signals that its driver must act on. Dropping it cancels the handler.
pub(crate) struct Run {
    pub(crate) call: Arc<CallState>,
    /// A report that came too soon, and that no later one has overtaken.
    held: Option<Box<Signal>>,
    /// The time up to which the reports so far have used up their intervals.
    used_until: Option<Instant>,
}

impl Run {
    pub(crate) fn new(call: Arc<CallState>) -> Self {
        Self { call, held: None, used_until: None }
    }

    /// The next signal. The last is `Ended`. Safe to cancel.
    pub(crate) async fn next(&mut self) -> Signal {
        loop {
            // A handler on another thread can keep the mailbox full for ever.
            tokio::task::coop::consume_budget().await;
            let next = poll_fn(|cx| self.call.mailbox().poll_signal(cx));
            let signal = match self.used_until.filter(|_| self.held.is_some()) {
                Some(used_until) => Box::pin(timeout_at(used_until - BURST, next)).await.ok(),
                None => Some(next.await),
            };
            let report = match (signal, self.held.take()) {
                (Some(report), _) if report.is_progress() => report,
                (None, held) => *held.expect("only a held report has a deadline"),
                (Some(log @ Signal::Notice(Notice::Log(..))), held) => {
                    self.held = held;
                    return log;
                }
                (Some(other), None) => return other,
                (Some(other), Some(last_report)) => {
                    self.call.mailbox().put_back(other);
                    return *last_report;
                }
            };
            let now = Instant::now();
            let used_until = self.used_until.map_or(now, |it| it.max(now));
            if used_until <= now + BURST {
                self.used_until = Some(used_until + REPORT_INTERVAL);
                return report;
            }
            self.held = Some(report.into());
        }
    }

    /// Passes over all signals but the last.
    pub(crate) async fn end(&mut self) -> Returned {
        loop {
            if let Signal::Ended(returned) = self.next().await {
                return returned;
            }
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.call.cancel();
    }
}
