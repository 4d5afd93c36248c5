//! Who runs the protocol: its own thread or, while a job blocks that thread, a stand-in.
//!
//! This is the whole of the agreement between the two. It knows no clock and no runtime, so that
//! `tests/handover.rs` can check it under every interleaving.

#[cfg(not(test))]
use std::sync::{Condvar, Mutex, MutexGuard};
use std::{
    collections::VecDeque,
    sync::PoisonError,
    task::{Context, Poll, Waker},
};

#[cfg(test)]
use loom::sync::{Condvar, Mutex, MutexGuard};

pub(super) struct Handover<J> {
    state: Mutex<State<J>>,
    batch_begun: Condvar,
}

struct State<J> {
    jobs: VecDeque<J>,
    phase: Phase,
    batches: Batch,
    owner: Option<Waker>,
    stand_in: Option<Waker>,
    is_stand_in_asleep: bool,
    is_closed: bool,
}

/// Counts the times that the owner has left the protocol to run jobs.
pub(super) type Batch = u64;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Serving,
    RunningJobs,
    /// A job has kept the owner too long, and the stand-in runs the protocol.
    Relieved,
}

impl<J> Handover<J> {
    pub(super) fn new() -> Self {
        let state = State {
            jobs: VecDeque::new(),
            phase: Phase::Serving,
            batches: 0,
            owner: None,
            stand_in: None,
            is_stand_in_asleep: false,
            is_closed: false,
        };
        Self { state: Mutex::new(state), batch_begun: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State<J>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues a job for the owner, or gives it back if the owner is held up or gone.
    pub(super) fn offer(&self, job: J) -> Result<(), J> {
        let mut state = self.state();
        if state.phase == Phase::Relieved || state.is_closed {
            return Err(job);
        }
        state.jobs.push_back(job);
        wake(&mut state.owner);
        Ok(())
    }

    /// For the owner, while it runs the protocol: ready with true when it should run jobs, and
    /// with false when it should end.
    pub(super) fn poll_jobs(&self, cx: &Context<'_>) -> Poll<bool> {
        let mut state = self.state();
        if !state.jobs.is_empty() {
            (state.phase, state.batches) = (Phase::RunningJobs, state.batches + 1);
            if std::mem::take(&mut state.is_stand_in_asleep) {
                self.batch_begun.notify_one();
            }
            return Poll::Ready(true);
        }
        state.owner = Some(cx.waker().clone());
        if state.is_closed { Poll::Ready(false) } else { Poll::Pending }
    }

    /// For the owner. At `None`, the protocol is its own again.
    pub(super) fn next_job(&self) -> Option<J> {
        let mut state = self.state();
        let job = state.jobs.pop_front();
        if job.is_none() {
            state.phase = Phase::Serving;
            wake(&mut state.stand_in);
        }
        job
    }

    /// For the stand-in: waits for a batch after `seen`. `None` when it should end.
    pub(super) fn batch_after(&self, seen: Batch) -> Option<Batch> {
        let mut state = self.state();
        while state.batches == seen && !state.is_closed {
            state.is_stand_in_asleep = true;
            state = self.batch_begun.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        (!state.is_closed).then_some(state.batches)
    }

    /// For the stand-in: if the owner is still in `batch`, takes the protocol and the jobs that
    /// have not begun.
    pub(super) fn relieve(&self, batch: Batch) -> Option<VecDeque<J>> {
        let mut state = self.state();
        (state.phase == Phase::RunningJobs && state.batches == batch).then(|| {
            state.phase = Phase::Relieved;
            std::mem::take(&mut state.jobs)
        })
    }

    /// For the stand-in, while it runs the protocol: ready when it should give that up.
    pub(super) fn poll_return(&self, cx: &Context<'_>) -> Poll<()> {
        let mut state = self.state();
        if state.phase != Phase::Relieved || state.is_closed {
            return Poll::Ready(());
        }
        state.stand_in = Some(cx.waker().clone());
        Poll::Pending
    }

    /// Ends both threads, once the owner has run the jobs that it has.
    pub(super) fn close(&self) {
        let mut state = self.state();
        state.is_closed = true;
        wake(&mut state.owner);
        wake(&mut state.stand_in);
        self.batch_begun.notify_one();
    }
}

fn wake(waker: &mut Option<Waker>) {
    if let Some(waker) = waker.take() {
        waker.wake();
    }
}
