//! Running a task's handler, and keeping its record up to date.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll},
};

use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::{
    record::{Ending, Record},
    table::{NewTask, TaskTable},
};
use crate::{
    asking::drivers::{Run, client_gone, timed_out},
    handler::{Error, Notice, Returned, Signal},
    wire::{ErrorData, JsonObject},
};

/// Turns a handler's outcome into the result or the error that the call would have had.
type Conclude = Box<dyn FnOnce(Returned) -> Result<JsonObject, ErrorData> + Send>;

impl TaskTable {
    /// Gives the task as it stood when it was created.
    pub(crate) fn start(
        self: &Arc<Self>,
        task: NewTask,
        mut run: Run,
        conclude: Conclude,
    ) -> JsonObject {
        let (this, NewTask { id, cancellation, description, is_resumed }) = (self.clone(), task);
        run.call.mailbox().is_task = true;
        self.edit(&id, |record| record.standing = Some(run.call.standing.clone()));
        crate::spawn(self.shutdown.work.track_future(async move {
            let ending = tokio::select! {
                biased;
                () = cancellation.cancelled() => Ending::Cancelled,
                () = this.unreachable.cancelled() => Ending::Cancelled,
                outcome = this.drive(&id, &mut run) => {
                    let has_failed = !matches!(outcome, Some(Ok(_)));
                    let ending = conclude(outcome).map_or_else(Ending::Failed, Ending::Completed);
                    let reason = has_failed.then(|| ending.reason()).flatten();
                    if has_failed {
                        this.edit(&id, |record| record.message = reason.clone());
                    }
                    // A call that is refused would not have become a task, so this is no result.
                    let refusal = reason.filter(|_| is_resumed && !run.call.mailbox().has_reached_body);
                    refusal.map_or(ending, |it| Ending::Failed(ErrorData::internal_error(it, None)))
                }
            };
            // A plain `fn` may run on, and its record no longer holds a place for it.
            if matches!(ending, Ending::Cancelled) {
                run.call.mailbox().in_flight =
                    Some(this.calls.owe(&run.call.origin.sender.owner, 1));
            }
            this.finish(&id, ending);
        }));
        description
    }

    async fn drive(&self, id: &str, run: &mut Run) -> Returned {
        loop {
            let deadline = self.edit(id, |it| it.questions.iter().map(|it| it.0).min()).flatten();
            tokio::select! {
                biased;
                signal = run.next() => match signal {
                    Signal::Ended(outcome) => return outcome,
                    signal => drop(self.edit(id, |record| self.note(record, signal))),
                },
                () = poll_fn(|cx| self.drop_withdrawn(id, cx)), if deadline.is_some() => {}
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    self.fail_questions(id, |deadline| deadline <= Instant::now(), timed_out);
                }
                () = self.shutdown.deaf.cancelled(), if deadline.is_some() => {
                    self.fail_questions(id, |_| true, client_gone);
                }
            }
        }
    }

    fn note(&self, record: &mut Record, signal: Signal) {
        match signal {
            Signal::Questions(questions) => {
                record.questions.extend(questions.into_iter().map(|it| {
                    let patience = it.deadline.unwrap_or(self.limits.task_question_deadline);
                    (tokio::time::sleep(patience).deadline(), it)
                }));
            }
            Signal::StartTask(started) => drop(started.send(Ok(()))),
            Signal::Notice(Notice::Status(message)) => record.message = Some(message),
            // The protocol has no progress notifications for tasks.
            Signal::Notice(Notice::Progress { done, total, message }) => {
                let total = total.map_or_default(|it| format!("/{it}"));
                let message = message.map_or_default(|it| format!(": {it}"));
                record.message = Some(format!("{done}{total}{message}"));
            }
            Signal::Notice(_) | Signal::Ended(_) => return,
        }
        record.updated = Timestamp::now();
    }

    fn fail_questions(&self, id: &str, is_due: impl Fn(Instant) -> bool, failure: fn() -> Error) {
        self.edit(id, |record| {
            let due = record.questions.extract_if(.., |it| is_due(it.0));
            due.for_each(|it| {
                record.updated = Timestamp::now();
                it.1.resolve(Err(failure()));
            });
        });
    }

    /// Ready if the handler has stopped waiting for some of its questions.
    fn drop_withdrawn(&self, id: &str, cx: &mut Context<'_>) -> Poll<()> {
        let dropped = self.edit(id, |record| {
            let withdrawn =
                record.questions.extract_if(.., |it| it.1.reply.poll_closed(cx).is_ready());
            (withdrawn.count() > 0).then(|| record.updated = Timestamp::now())
        });
        dropped.flatten().map_or(Poll::Pending, Poll::Ready)
    }
}
