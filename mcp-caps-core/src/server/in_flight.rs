//! The one record of requests that have no reply yet, and of the questions that they wait on.

use std::{
    collections::{BTreeMap, HashMap},
    future::poll_fn,
    mem::DropGuard,
    pin::pin,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    task::Poll,
};

use futures::{future::BoxFuture, task::AtomicWaker};
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use crate::{
    Lock,
    asking::drivers::Outbound,
    handler::{Caller, Standing},
    scheduler::catching,
    wire::{ErrorData, Id, JsonObject, Outgoing, Outlet, shut_down},
};

pub(super) type ConnectionId = u64;
type QuestionId = i64;
type OpenQuestion = (oneshot::Sender<Answer>, Option<Arc<Standing>>);
type Answer = Result<Value, ErrorData>;

pub(super) struct InFlight {
    table: Mutex<Table>,
    connections: AtomicU64,
    work: TaskTracker,
    /// On a replica, what the id of each question begins with, so that its answer finds the way here.
    label: String,
}

#[derive(Default)]
struct Table {
    requests: BTreeMap<(ConnectionId, Id), Arc<Channel>>,
    questions: HashMap<(ConnectionId, QuestionId), OpenQuestion>,
    asked: QuestionId,
}

/// What goes to the client on behalf of one request, or of a connection between its requests.
pub(super) struct Channel {
    in_flight: Arc<InFlight>,
    connection: ConnectionId,
    outlet: Arc<dyn Outlet>,
    open_questions: Mutex<Vec<QuestionId>>,
    standing: OnceLock<Arc<Standing>>,
    /// Whoever sets it ends the request, so a result that comes late answers nothing.
    has_ended: AtomicBool,
    work: AtomicWaker,
}

/// The duty to reply to one request.
pub(super) struct Ticket {
    pub(super) channel: Arc<Channel>,
    pub(super) id: Id,
    _tracked: TaskTrackerToken,
}

impl InFlight {
    pub(super) fn new(work: TaskTracker, label: String) -> Arc<Self> {
        Arc::new(Self { table: Mutex::default(), connections: 0.into(), work, label })
    }

    fn id_of(&self, question: QuestionId) -> Id {
        if self.label.is_empty() {
            Id::Number(question)
        } else {
            Id::Text(format!("{}{question}", self.label))
        }
    }

    fn question_with(&self, id: &Id) -> Option<QuestionId> {
        let number = match id {
            Id::Number(number) => *number,
            Id::Text(text) => text.strip_prefix(&self.label)?.parse().ok()?,
        };
        (self.id_of(number) == *id).then_some(number)
    }

    pub(super) fn new_connection(&self) -> ConnectionId {
        self.connections.fetch_add(1, SeqCst)
    }

    pub(super) fn channel(
        self: &Arc<Self>,
        connection: ConnectionId,
        outlet: Arc<dyn Outlet>,
    ) -> Arc<Channel> {
        Arc::new(Channel {
            in_flight: self.clone(),
            connection,
            outlet,
            open_questions: Mutex::default(),
            standing: OnceLock::new(),
            has_ended: false.into(),
            work: AtomicWaker::new(),
        })
    }

    /// Gives the id back if it is still in flight on this connection.
    pub(super) fn begin(
        self: &Arc<Self>,
        connection: ConnectionId,
        id: Id,
        outlet: Arc<dyn Outlet>,
    ) -> Result<Ticket, Id> {
        let channel = self.channel(connection, outlet);
        let mut table = self.table.locked();
        let recorded = table.requests.entry((connection, id.clone())).or_insert(channel.clone());
        match Arc::ptr_eq(recorded, &channel) {
            true => Ok(Ticket { channel, id, _tracked: self.work.token() }),
            false => Err(id),
        }
    }

    pub(super) fn answer(
        &self,
        connection: ConnectionId,
        id: &Id,
        caller: Option<&Caller>,
        answer: impl FnOnce() -> Answer,
    ) {
        let Some(id) = self.question_with(id) else { return };
        let question = self.table.locked().questions.remove(&(connection, id));
        if let Some((question, standing)) = question {
            let admitted = standing.map_or(Ok(()), |it| it.admit(caller));
            drop(question.send(admitted.map_err(Into::into).and_then(|()| answer())));
        }
    }

    pub(super) fn cancel(&self, connection: ConnectionId, id: Id) {
        let channel = self.table.locked().requests.get(&(connection, id.clone())).cloned();
        if let Some(channel) = channel {
            channel.end(&id, None);
        }
    }

    pub(super) fn cancel_all(&self, connection: ConnectionId) {
        let first_of = |connection| (connection, Id::Number(i64::MIN));
        self.end_all(first_of(connection)..first_of(connection + 1), None);
    }

    pub(super) fn give_up(&self) {
        self.end_all(.., Some(&shut_down()));
    }

    fn end_all(
        &self,
        range: impl std::ops::RangeBounds<(ConnectionId, Id)>,
        error: Option<&ErrorData>,
    ) {
        let table = self.table.locked();
        let ending: Vec<_> =
            table.requests.range(range).map(|(key, it)| (key.1.clone(), it.clone())).collect();
        drop(table);
        ending.iter().for_each(|(id, channel)| channel.end(id, error.cloned().map(Err)));
    }
}

impl Channel {
    fn has_ended(&self) -> bool {
        self.has_ended.load(SeqCst)
    }

    fn end(&self, id: &Id, reply: Option<Result<JsonObject, ErrorData>>) {
        self.end_with(id, reply.map(|reply| Outgoing::Reply(id, reply)));
    }

    fn end_with(&self, id: &Id, reply: Option<Outgoing<'_>>) {
        // Under the lock, so that whoever finds the id in use finds a request that has not ended.
        let mut table = self.in_flight.table.locked();
        if self.has_ended.swap(true, SeqCst) {
            return;
        }
        table.requests.remove(&(self.connection, id.clone()));
        drop(table);
        let open = std::mem::take(&mut *self.open_questions.locked());
        open.into_iter().for_each(|question| self.withdraw(question));
        self.outlet.finish(reply);
        self.work.wake();
    }

    fn withdraw(&self, question: QuestionId) {
        self.open_questions.locked().retain(|it| *it != question);
        let open = self.in_flight.table.locked().questions.remove(&(self.connection, question));
        if open.is_some() {
            let params = JsonObject::default().with("requestId", &self.in_flight.id_of(question));
            let params = params.with("reason", "the answer is no longer needed");
            self.outlet.send(Outgoing::Notification("notifications/cancelled", &params));
        }
    }
}

impl Outbound for Channel {
    fn require(&self, standing: &Arc<Standing>) {
        self.standing.get_or_init(|| standing.clone());
    }

    fn notify<'a>(&'a self, method: &'a str, params: JsonObject) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            self.outlet.room().await;
            if !self.has_ended() {
                self.outlet.send(Outgoing::Notification(method, &params));
            }
        })
    }

    fn ask<'a>(&'a self, method: &'a str, params: Value) -> BoxFuture<'a, Answer> {
        Box::pin(async move {
            self.outlet.room().await;
            let (sender, answer) = oneshot::channel();
            let id = {
                let mut table = self.in_flight.table.locked();
                table.asked += 1;
                let id = table.asked;
                table
                    .questions
                    .insert((self.connection, id), (sender, self.standing.get().cloned()));
                id
            };
            self.open_questions.locked().push(id);
            let _open = DropGuard::new(id, |id| self.withdraw(id));
            let is_sent = !self.has_ended()
                && self.outlet.send(Outgoing::Question(
                    &self.in_flight.id_of(id),
                    method,
                    &JsonObject::of(&{ params }),
                ));
            if !is_sent {
                self.in_flight.table.locked().questions.remove(&(self.connection, id));
            }
            answer.await.unwrap_or_else(|_| {
                let why = "its request has no open event stream to carry the question, as when `Accept` allows only JSON";
                Err(ErrorData::internal_error(why, None))
            })
        })
    }
}

impl Ticket {
    pub(super) fn reply(self, reply: Result<JsonObject, ErrorData>) {
        self.channel.end(&self.id, Some(reply));
    }

    pub(super) fn refuse(self, error: &ErrorData) {
        self.channel.end_with(&self.id, Some(Outgoing::Refusal(Some(&self.id), error)));
    }

    /// Replies with the output of `work`, or drops the work if the request ends first.
    pub(super) async fn reply_with(self, work: BoxFuture<'static, Result<JsonObject, ErrorData>>) {
        let mut work = pin!(catching(work));
        let output = poll_fn(|cx| {
            if !self.channel.has_ended() {
                if let Poll::Ready(output) = work.as_mut().poll(cx) {
                    return Poll::Ready(output);
                }
                self.channel.work.register(cx.waker());
            }
            if self.channel.has_ended() { Poll::Ready(None) } else { Poll::Pending }
        });
        if let Some(reply) = output.await {
            self.reply(reply);
        }
    }
}

/// No request is left unanswered, even by a panic or by a runtime that has stopped.
impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.channel.has_ended() {
            let failure = ErrorData::internal_error("the request failed", None);
            self.channel.end(&self.id, Some(Err(failure)));
        }
    }
}
