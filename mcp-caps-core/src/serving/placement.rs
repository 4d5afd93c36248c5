//! Where the author's code runs, so that it can neither stall nor crash the other calls.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    task::{Context, Waker},
};

use futures::{
    FutureExt,
    future::{BoxFuture, Either},
};
use tokio::sync::oneshot;
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::lane::Lane;

pub(super) enum Placement {
    /// In a runtime that is not ours: async code inline, and plain code on its blocking pool.
    Hosted,
    Lane(Arc<Lane>),
}

/// Work whose first poll may block its thread.
pub(super) struct Job {
    work: BoxFuture<'static, ()>,
    pub(super) is_plain: bool,
    /// A shutdown waits for that poll, even if the call was cancelled.
    _tracked: TaskTrackerToken,
}

impl Job {
    /// Work that has to wait goes on as a task of the current runtime.
    pub(super) fn begin(mut self) {
        if self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            tokio::spawn(self.work);
        }
    }
}

impl Placement {
    /// The output of `work`, or `None` if it panicked. Dropping the future cancels the work.
    pub(super) fn place<T: Send + 'static, W: Future<Output = T> + Send + 'static>(
        &self,
        work: W,
        is_plain: bool,
        tracker: &TaskTracker,
    ) -> impl Future<Output = Option<T>> + Unpin + use<T, W> {
        let mut work =
            Box::pin(AssertUnwindSafe(work).catch_unwind()).map(|it| it.map_err(log_panic).ok());
        if matches!(self, Self::Hosted) && !is_plain {
            return Either::Left(work);
        }
        let (mut sender, output) = oneshot::channel();
        let work = Box::pin(async move {
            tokio::select! {
                biased;
                () = sender.closed() => {}
                output = &mut work => drop(sender.send(output)),
            }
        });
        let job = Job { work, is_plain, _tracked: tracker.token() };
        match self {
            Self::Hosted => drop(tokio::task::spawn_blocking(|| job.begin())),
            Self::Lane(lane) => lane.submit(job),
        }
        Either::Right(output.map(|output| output.ok().flatten()))
    }
}

fn log_panic(payload: Box<dyn std::any::Any + Send>) {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    tracing::error!(panic = message, "a handler panicked");
}
