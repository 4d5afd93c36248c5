//! Runs jobs on the blocking pool, while handlers that block keep them off the protocol's threads.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use tokio::runtime::Handle;

use super::placement::Job;
use crate::Lock;

/// How many threads one line of jobs may take.
const SHARE: usize = 512;
/// A share for each line, and one for the author's `spawn_blocking` and files.
pub(super) const POOL_THREADS: usize = 3 * SHARE;

/// Async handlers have a line of their own, so that no number of plain ones can hold them up.
#[derive(Clone)]
pub(super) struct Overflow {
    pool: Handle,
    plain: Arc<Mutex<Line>>,
    asynchronous: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    jobs: VecDeque<Job>,
    helpers: usize,
    /// Whether one of the helpers has yet to start.
    is_help_coming: bool,
}

impl Overflow {
    pub(super) fn new(pool: Handle) -> Self {
        Self { pool, plain: Arc::default(), asynchronous: Arc::default() }
    }

    pub(super) fn push(&self, job: Job) {
        let shared = if job.is_plain { &self.plain } else { &self.asynchronous };
        let mut line = shared.locked();
        line.jobs.push_back(job);
        line.call_for_help(shared, &self.pool);
    }
}

impl Line {
    /// One thread at a time is called, and calls the next before it starts a job. So threads
    /// multiply with the jobs that block, and not with a burst of quick ones.
    fn call_for_help(&mut self, shared: &Arc<Mutex<Self>>, pool: &Handle) {
        if self.jobs.is_empty() || self.is_help_coming || self.helpers == SHARE {
            return;
        }
        (self.is_help_coming, self.helpers) = (true, self.helpers + 1);
        let shared = shared.clone();
        pool.spawn_blocking(move || {
            let mut line = shared.locked();
            line.is_help_coming = false;
            while let Some(job) = line.jobs.pop_front() {
                line.call_for_help(&shared, &Handle::current());
                drop(line);
                job.begin();
                line = shared.locked();
            }
            line.helpers -= 1;
        });
    }
}
