use std::{
    any::Any,
    panic::AssertUnwindSafe,
    task::{Context, Waker},
};

use futures::{FutureExt, future::BoxFuture};

/// How likely some work is to block its thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blocking {
    /// An `async fn`.
    Unlikely,
    /// A plain `fn`.
    Possible,
    /// A plain `fn` that waits for a person, or runs as long as the server.
    Expected,
}

pub(super) struct Job {
    pub(super) work: BoxFuture<'static, ()>,
    pub(super) blocking: Blocking,
}

impl Job {
    /// Gives it its first poll. Work that has to wait goes on as a task of the current runtime.
    pub(super) fn begin(mut self) {
        let poll = || self.work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        // The work catches a handler's panic, but not one from dropping a cancelled handler.
        if std::panic::catch_unwind(AssertUnwindSafe(poll)).is_ok_and(|it| it.is_pending()) {
            tokio::spawn(self.work);
        }
    }
}

/// The output of `work`, or `None` if it panicked.
pub(crate) fn catching<F: Future>(work: F) -> impl Future<Output = Option<F::Output>> {
    AssertUnwindSafe(work).catch_unwind().map(|output| output.map_err(log_panic).ok())
}

fn log_panic(payload: Box<dyn Any + Send>) {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    tracing::error!(panic = message, "a handler panicked");
}
