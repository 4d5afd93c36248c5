//! A handler in motion, as the events that its driver must act on.

use std::{future::poll_fn, sync::Arc, task::Poll};

use futures::future::BoxFuture;

use crate::handler::{Call, Produced, Result, Signal};

/// How a handler ended. `None` if it panicked.
pub(crate) type Outcome = Option<Result<Produced>>;
type Body = BoxFuture<'static, Outcome>;

pub(super) enum Event {
    Signal(Signal),
    Ended(Outcome),
}

/// Dropping it cancels the handler.
pub(crate) struct Run {
    pub(super) call: Arc<Call>,
    body: Option<Body>,
    outcome: Option<Box<Outcome>>,
}

impl Run {
    pub(crate) fn new(call: Arc<Call>, body: Body) -> Self {
        Self { call, body: Some(body), outcome: None }
    }

    /// The next event. Every signal comes before the end. Safe to cancel.
    pub(super) async fn next(&mut self) -> Event {
        poll_fn(|cx| {
            self.poll_body(cx);
            match self.call.mailbox().poll_signal(cx) {
                Poll::Ready(signal) => Poll::Ready(Event::Signal(signal)),
                Poll::Pending => {
                    self.outcome.take().map_or(Poll::Pending, |it| Poll::Ready(Event::Ended(*it)))
                }
            }
        })
        .await
    }

    /// Lets the handler work while no request is there to take its events. One left unpolled could
    /// block the queue of a lock. Never completes.
    pub(super) async fn idle(&mut self) {
        poll_fn(|cx| {
            self.poll_body(cx);
            Poll::Pending
        })
        .await
    }

    fn poll_body(&mut self, cx: &mut std::task::Context<'_>) {
        if let Some(body) = &mut self.body
            && let Poll::Ready(outcome) = body.as_mut().poll(cx)
        {
            (self.body, self.outcome) = (None, Some(outcome.into()));
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.call.cancel();
    }
}

/// Polls `handler`, releasing the questions of each poll together. A cancelled handler is not
/// polled again, wherever it runs.
pub(crate) async fn released<T>(call: &Call, mut handler: BoxFuture<'_, T>) -> T {
    poll_fn(|cx| {
        if call.is_cancelled() {
            return Poll::Pending;
        }
        let poll = handler.as_mut().poll(cx);
        if poll.is_pending() {
            call.mailbox().release(Some(cx.waker()));
        }
        poll
    })
    .await
}
