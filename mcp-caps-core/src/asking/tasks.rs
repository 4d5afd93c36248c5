//! The driver for tasks: the handler runs on, and the client polls for its questions and result.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use rmcp::{
    ErrorData,
    model::{DetailedTask, JsonObject, Task, TaskPayload, TaskStatus},
};
use serde::Serialize;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    Outcome, Run, WaitingRoom,
    digest::unguessable_id,
    exchange::{client_gone, input_requests, timed_out},
    run::Event,
};
use crate::{
    Lock,
    handler::{
        Answers, Caller, Error, ErrorKind, Negotiated, Notice, Origin, Question, Result, Signal,
        Tasks,
    },
    vocabulary::{Need, Refusal},
};

impl<State> Tasks<State> {
    /// Sets the status message that the client sees when it polls.
    pub fn status(&self, message: impl Into<String>)
    where
        State: Negotiated<Tasks>,
    {
        self.call.notify(Notice::Status(message.into()));
    }

    /// Turns the call into a task from here on. Only a `manual_task` tool needs this: it can ask
    /// its questions, or answer a small job, before there is a task.
    ///
    /// # Errors
    ///
    /// If the server holds its limit of tasks.
    pub fn start(&self) -> BoxFuture<'_, Result<()>>
    where
        State: Negotiated<Tasks>,
    {
        let call = &self.call;
        Box::pin(async move {
            let (started, has_started) = oneshot::channel();
            call.mailbox().post(Signal::StartTask(started));
            has_started
                .await
                .map_err(|_| Error::new(ErrorKind::Cancelled, "the call was cancelled"))?
        })
    }
}

/// Turns a handler's outcome into the result or the error that the call would have had.
pub(crate) type Conclude =
    Box<dyn FnOnce(Outcome) -> Result<rmcp::model::CallToolResult, ErrorData> + Send>;

pub(crate) struct TaskTable {
    room: Arc<WaitingRoom>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    records: HashMap<String, Record>,
    /// Finished tasks by expiry, so that nothing scans the records.
    finished: BTreeSet<(Instant, String)>,
    /// Those whose result the client has fetched. They make way when the table is full.
    fetched: BTreeSet<(Instant, String)>,
}

struct Record {
    owner: Option<Caller>,
    created: Timestamp,
    updated: Timestamp,
    message: Option<String>,
    questions: Vec<(Instant, Question)>,
    ending: Option<(Instant, TaskPayload)>,
    cancellation: CancellationToken,
}

impl TaskTable {
    const POLL_INTERVAL_MS: u64 = 500;

    pub(crate) fn new(room: Arc<WaitingRoom>) -> Arc<Self> {
        Arc::new(Self { room, table: Mutex::default() })
    }

    /// Makes `run` a task, or gives it back if the table is full.
    pub(crate) fn start(
        self: &Arc<Self>,
        run: Run,
        origin: &Origin,
        conclude: Conclude,
    ) -> Result<Task, (Run, Error)> {
        let mut table = self.table.locked();
        table.forget_expired();
        if table.records.len() >= self.room.limits.tasks && !table.make_room() {
            let limit = self.room.limits.tasks;
            return Err((
                run,
                Error::msg(format!("the server holds its limit of {limit} tasks: try again later")),
            ));
        }
        let (id, now) = (unguessable_id(), Timestamp::now());
        let record = Record {
            owner: origin.owner.clone(),
            created: now,
            updated: now,
            message: None,
            questions: Vec::new(),
            ending: None,
            cancellation: CancellationToken::new(),
        };
        let task = self.describe(&id, &record);
        self.room.detached.spawn(
            self.clone().drive(id.clone(), run, record.cancellation.clone(), conclude).boxed(),
        );
        table.records.insert(id, record);
        Ok(task)
    }

    /// `Ok(Err(..))` if the task's questions need more than this request negotiated.
    pub(crate) fn get(
        &self,
        id: &str,
        origin: &Origin,
    ) -> Result<Result<DetailedTask, Refusal>, ErrorData> {
        let mut table = self.table.locked();
        let record = table.owned(id, origin)?;
        record.questions.retain(|it| it.1.is_awaited());
        let questions = || record.questions.iter().map(|it| &it.1);
        let needs = questions().flat_map(|it| it.needs.iter()).map(Need::Capability);
        if let Err(refusal) = origin.negotiation().require(needs) {
            return Ok(Err(refusal));
        }
        let payload = match &record.ending {
            Some((_, payload)) => payload.clone(),
            None if record.questions.is_empty() => TaskPayload::Working,
            None => TaskPayload::InputRequired { input_requests: input_requests(questions())? },
        };
        let task = DetailedTask::new(self.describe(id, record), payload);
        if let Some(expiry) = record.ending.as_ref().map(|it| it.0) {
            table.fetched.insert((expiry, id.to_owned()));
        }
        Ok(Ok(task))
    }

    pub(crate) fn answer(
        &self,
        id: &str,
        origin: &Origin,
        mut answers: Answers,
    ) -> Result<(), ErrorData> {
        let mut table = self.table.locked();
        let record = table.owned(id, origin)?;
        for (deadline, question) in std::mem::take(&mut record.questions) {
            match answers.remove(&question.key) {
                Some(answer) => {
                    record.updated = Timestamp::now();
                    question.resolve(Ok(answer));
                }
                None => record.questions.push((deadline, question)),
            }
        }
        Ok(())
    }

    pub(crate) fn cancel(&self, id: &str, origin: &Origin) -> Result<(), ErrorData> {
        let mut table = self.table.locked();
        table.owned(id, origin)?.cancellation.cancel();
        self.finish(&mut table, id, TaskPayload::Cancelled);
        Ok(())
    }

    async fn drive(
        self: Arc<Self>,
        id: String,
        mut run: Run,
        cancellation: CancellationToken,
        conclude: Conclude,
    ) {
        let outcome = loop {
            let deadline =
                self.edit(&id, |record| record.questions.iter().map(|it| it.0).min()).flatten();
            let event = tokio::select! {
                biased;
                () = cancellation.cancelled() => return,
                event = run.next() => event,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    self.fail_questions(&id, |deadline| deadline <= Instant::now(), timed_out);
                    continue;
                }
                () = self.room.closing.cancelled(), if deadline.is_some() => {
                    self.fail_questions(&id, |_| true, client_gone);
                    continue;
                }
            };
            match event {
                Event::Ended(outcome) => break outcome,
                Event::Signal(signal) => drop(self.edit(&id, |record| self.note(record, signal))),
            }
        };
        let payload = match conclude(outcome) {
            Ok(result) => TaskPayload::Completed { result: object(result) },
            Err(error) => TaskPayload::Failed { error: object(error) },
        };
        self.finish(&mut self.table.locked(), &id, payload);
    }

    fn note(&self, record: &mut Record, signal: Signal) {
        match signal {
            Signal::Questions(questions) => {
                record.questions.extend(questions.into_iter().map(|it| {
                    let patience = it.deadline.unwrap_or(self.room.limits.task_question_deadline);
                    (tokio::time::sleep(patience).deadline(), it)
                }))
            }
            Signal::StartTask(started) => drop(started.send(Ok(()))),
            Signal::Notice(Notice::Status(message)) => record.message = Some(message),
            // The protocol has no progress notifications for tasks.
            Signal::Notice(Notice::Progress { done, total, message }) => {
                let total = total.map(|it| format!("/{it}")).unwrap_or_default();
                let message = message.map(|it| format!(": {it}")).unwrap_or_default();
                record.message = Some(format!("{done}{total}{message}"));
            }
            Signal::Notice(_) => return,
        }
        record.updated = Timestamp::now();
    }

    fn edit<T>(&self, id: &str, edit: impl FnOnce(&mut Record) -> T) -> Option<T> {
        self.table.locked().records.get_mut(id).filter(|it| it.ending.is_none()).map(edit)
    }

    fn fail_questions(&self, id: &str, is_due: impl Fn(Instant) -> bool, failure: fn() -> Error) {
        self.edit(id, |record| {
            let due = record.questions.extract_if(.., |it| is_due(it.0));
            due.for_each(|it| it.1.resolve(Err(failure())));
        });
    }

    /// The first ending stands.
    fn finish(&self, table: &mut Table, id: &str, payload: TaskPayload) {
        let Some(record) = table.records.get_mut(id).filter(|it| it.ending.is_none()) else {
            return;
        };
        let expiry = tokio::time::sleep(self.room.limits.task_retention).deadline();
        record.questions.clear();
        (record.updated, record.ending) = (Timestamp::now(), Some((expiry, payload)));
        table.finished.insert((expiry, id.to_owned()));
    }

    fn describe(&self, id: &str, record: &Record) -> Task {
        let mut task = Task::new(
            id,
            TaskStatus::Working,
            record.created.to_string(),
            record.updated.to_string(),
        );
        task.status_message = record.message.clone();
        task.poll_interval_ms = Some(Self::POLL_INTERVAL_MS);
        // The time to live counts from creation, and a running task has no end to it.
        task.ttl_ms = record.ending.as_ref().and_then(|_| {
            let ran = record.updated.duration_since(record.created).unsigned_abs();
            ran.saturating_add(self.room.limits.task_retention).as_millis().try_into().ok()
        });
        task
    }
}

impl Table {
    /// Another caller's task is as unknown as one that never was.
    fn owned(&mut self, id: &str, origin: &Origin) -> Result<&mut Record, ErrorData> {
        self.forget_expired();
        self.records.get_mut(id).filter(|it| it.owner == origin.owner).ok_or_else(|| {
            ErrorData::invalid_params(
                "This task is unknown or expired, or belongs to another replica.",
                None,
            )
        })
    }

    fn forget_expired(&mut self) {
        while let Some(entry) = self.finished.first().filter(|it| it.0 <= Instant::now()).cloned() {
            self.forget(&entry);
        }
    }

    fn make_room(&mut self) -> bool {
        self.fetched.first().cloned().inspect(|entry| self.forget(entry)).is_some()
    }

    fn forget(&mut self, entry: &(Instant, String)) {
        self.finished.remove(entry);
        self.fetched.remove(entry);
        self.records.remove(&entry.1);
    }
}

fn object(value: impl Serialize) -> JsonObject {
    rmcp::model::object(serde_json::to_value(value).expect("every key is a string"))
}
