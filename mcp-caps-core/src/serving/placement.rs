//! Where the author's code runs, so that it can neither stall nor crash the other calls.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use futures::{FutureExt, future::BoxFuture};
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;

use super::lane::Lane;

pub(super) enum Placement {
    /// In a runtime that is not ours: async code inline, and plain code on its blocking pool.
    Hosted,
    Lane(Arc<Lane>),
}

impl Placement {
    /// The output of `work`, or `None` if it panicked. Dropping the future cancels the work.
    pub(super) fn place<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        may_block: bool,
        tracker: &TaskTracker,
    ) -> BoxFuture<'static, Option<T>> {
        let mut work = Box::pin(
            AssertUnwindSafe(work).catch_unwind().map(|result| result.map_err(log_panic).ok()),
        );
        if matches!(self, Self::Hosted) && !may_block {
            return work;
        }
        let (mut sender, output) = oneshot::channel();
        let tracked = tracker.token();
        let first_poll = move || {
            if sender.is_closed() {
                return;
            }
            match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(output) => drop(sender.send(output)),
                Poll::Pending => drop(tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        () = sender.closed() => {}
                        output = work => drop(sender.send(output)),
                    }
                })),
            }
            drop(tracked);
        };
        match self {
            Self::Hosted => drop(tokio::task::spawn_blocking(first_poll)),
            Self::Lane(lane) => lane.submit(Box::new(first_poll)),
        }
        Box::pin(output.map(|output| output.ok().flatten()))
    }
}

fn log_panic(payload: Box<dyn std::any::Any + Send>) {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    tracing::error!(panic = message, "a handler panicked");
}
