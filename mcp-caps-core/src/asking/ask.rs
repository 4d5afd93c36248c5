use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::oneshot;

use super::once::within_step;
use crate::{
    digest::hex_digest,
    handler::{CallState, Error, ErrorKind, Question, Result},
    scheduler::while_waiting,
    vocabulary::{Capabilities, Revision},
};

/// A question of the kind `Q` for the client, whose answer is a `T`. Set its options, then `.await` it.
#[must_use = "nothing is asked until this is awaited"]
pub struct Ask<'call, Q, T> {
    unsent: Option<(Asker<'call>, Q)>,
    put: Put<'call, Q, T>,
    sent: Option<BoxFuture<'call, Result<T>>>,
}

type Put<'call, Q, T> = fn(Q, Asker<'call>) -> BoxFuture<'call, Result<T>>;

impl<'call, Q, T> Ask<'call, Q, T> {
    pub(super) fn new(call: &'call CallState, question: Q, put: Put<'call, Q, T>) -> Self {
        Self {
            unsent: Some((Asker { call, key: None, deadline: None, must_be_put: false }, question)),
            put,
            sent: None,
        }
    }

    /// Names the question's key on 2026-07-28. A client that knows the key can send the answer with
    /// its first request, and save a round. Such an answer never counts for `confirm`.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        if let Some((asker, _)) = &mut self.unsent {
            asker.key = Some(key.into());
        }
        self
    }

    /// Overrides the deadline that [`Limits`](crate::Limits) sets for this kind of question.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        if let Some((asker, _)) = &mut self.unsent {
            asker.deadline = Some(deadline);
        }
        self
    }

    /// Blocks for the answer, in a handler that is a plain `fn`. It holds a thread meanwhile.
    ///
    /// # Errors
    ///
    /// As awaiting it, and at once in an async handler.
    pub fn wait(mut self) -> Result<T> {
        if let Some((asker, _)) = self.unsent.as_mut().filter(|it| !it.0.call.is_plain) {
            asker.must_be_put = false;
            return Err(Error::msg(
                "an async handler must `.await` its question, not `wait()` for it",
            ));
        }
        while_waiting(|| futures::executor::block_on(self))
    }

    pub(super) fn unforgettable(mut self) -> Self {
        if let Some((asker, _)) = &mut self.unsent {
            asker.must_be_put = true;
        }
        self
    }

    pub(super) fn edit(mut self, edit: impl FnOnce(&mut Q)) -> Self {
        if let Some((_, question)) = &mut self.unsent {
            edit(question);
        }
        self
    }

    /// The same question, with its answer read in another way.
    pub(super) fn read_by<U>(self, put: Put<'call, Q, U>) -> Ask<'call, Q, U> {
        Ask { unsent: self.unsent, put, sent: None }
    }
}

impl<Q, T> Unpin for Ask<'_, Q, T> {}

impl<Q, T> Future for Ask<'_, Q, T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some((mut asker, question)) = self.unsent.take() {
            asker.must_be_put = false;
            self.sent = Some((self.put)(question, asker));
        }
        self.sent.as_mut().expect("options are set before the first poll").as_mut().poll(cx)
    }
}

pub(super) struct Asker<'call> {
    pub(super) call: &'call CallState,
    key: Option<String>,
    deadline: Option<Duration>,
    must_be_put: bool,
}

/// The line after a confirmation that was never asked must not run, and only a panic can stop it.
impl Drop for Asker<'_> {
    fn drop(&mut self) {
        if self.must_be_put && self.call.is_handler_running() && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new(
                "a `confirm` was dropped unasked: add `.await?`, or `.wait()?` in a plain `fn`",
            ));
        }
    }
}

pub(super) struct Request {
    pub(super) needs: Capabilities,
    pub(super) method: &'static str,
    pub(super) params: Value,
    /// Whether an answer counts that came before the question was put.
    pub(super) may_be_volunteered: bool,
}

enum Posted<T> {
    Answered(Result<T>),
    Waiting(oneshot::Receiver<Result<Value>>),
}

impl Asker<'_> {
    pub(super) fn revision(&self) -> Revision {
        self.call.origin.revision()
    }

    pub(super) async fn ask<T>(
        &self,
        request: Request,
        read: impl Fn(Value) -> Result<T>,
    ) -> Result<T> {
        let answer = match self.post(request, &read) {
            Posted::Answered(answer) => return answer,
            Posted::Waiting(answer) => answer,
        };
        let _paused = self.call.clock.pause();
        read(answer.await.map_err(|_| Error::cancelled())??)
    }

    fn post<T>(&self, request: Request, read: impl Fn(Value) -> Result<T>) -> Posted<T> {
        let Request { needs, method, params, may_be_volunteered } = request;
        if self.call.is_cancelled() {
            return Posted::Answered(Err(Error::cancelled()));
        }
        let mut mailbox = self.call.mailbox();
        mailbox.has_asked = true;
        let key =
            mailbox.numbered(self.key.clone().unwrap_or_else(|| within_step("question".into())));
        let mut identity = String::new();
        if mailbox.transcript.is_some() {
            identity = mailbox.numbered(within_step(hex_digest(format!("{method} {params}"))));
        }
        if let Some(answer) = mailbox.transcript.as_ref().and_then(|it| it.get(&identity)) {
            return Posted::Answered(read(answer.clone()));
        }
        if may_be_volunteered
            && self.key.is_some()
            && needs.iter().all(|it| self.call.granted().contains(it))
            && let Some(offered) = mailbox.volunteered.remove(&key)
            && let answer = read(offered.clone())
            && !answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Malformed)
        {
            if let Some(transcript) = &mut mailbox.transcript {
                transcript.insert(identity, offered);
            }
            return Posted::Answered(answer);
        }
        let (reply, answer) = oneshot::channel();
        mailbox.stage(Question {
            key,
            identity,
            needs,
            method,
            params,
            deadline: self.deadline,
            reply,
        });
        if self.call.is_plain {
            mailbox.release(None);
        }
        Posted::Waiting(answer)
    }
}

pub(super) fn malformed(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Malformed, format!("the client's answer is malformed: {problem}"))
}
