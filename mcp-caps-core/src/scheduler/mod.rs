//! Where the author's code runs, so that it can neither stall nor crash the other calls.
//!
//! A server that brings its own threads gives a handler its first poll on the thread that read the
//! request, which spares most calls two thread switches. In someone else's runtime, async code is
//! an ordinary task. Either way, what may block goes to a pool.

mod handover;
mod job;
mod pool;
mod protocol_thread;

use std::time::Duration;

pub(crate) use job::{Blocking, catching};
pub(crate) use pool::{STACK_BYTES, while_waiting};
pub(crate) use protocol_thread::Threads;
#[cfg(feature = "http")]
pub(crate) use protocol_thread::cores;
use tokio::sync::oneshot;

use job::Job;

/// Starts `work`. Its first poll may block, and nothing waits for its end.
pub(crate) fn start(blocking: Blocking, work: impl Future<Output = ()> + Send + 'static) {
    let Err(job) = protocol_thread::offer(Job { work: Box::pin(work), blocking }) else { return };
    match job.blocking {
        Blocking::Unlikely if !protocol_thread::is_current() => drop(tokio::spawn(job.work)),
        _ => pool::push(job, protocol_thread::workers()),
    }
}

/// The output of `work`, or `None` if it panicked. Dropping the future cancels the work.
pub(crate) async fn run<T: Send + 'static>(
    blocking: Blocking,
    work: impl Future<Output = T> + Send + 'static,
) -> Option<T> {
    let (mut sender, output) = oneshot::channel();
    start(blocking, async move {
        tokio::select! {
            biased;
            () = sender.closed() => {}
            output = catching(work) => drop(sender.send(output)),
        }
    });
    output.await.ok().flatten()
}

/// Lets the work that a burst of requests has started get on, so that more can be read without
/// outrunning it. Work that makes no headway holds nothing up.
pub(crate) async fn catch_up() {
    const LONG_QUEUE: usize = 1024;
    tokio::task::yield_now().await;
    let mut before = usize::MAX;
    while let queued @ LONG_QUEUE.. = pool::queued()
        && queued < before
    {
        before = queued;
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}
