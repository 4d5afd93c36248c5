//! Threads for jobs that block.

use std::{
    cell::Cell,
    collections::VecDeque,
    mem::DropGuard,
    sync::{LazyLock, Mutex},
};

use tokio::runtime::{Builder, Handle, Runtime};

use super::job::{Blocking, Job};
use crate::Lock;

/// The stack of every thread that we start: as much as a main thread has.
pub(crate) const STACK_BYTES: usize = 8 << 20;
/// How many threads may work for one queue.
const MOST_WORKING: usize = 512;

/// It runs no tasks: tokio only starts, reuses and retires the threads.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder
        .max_blocking_threads(1 << 20)
        .thread_stack_size(STACK_BYTES)
        .thread_name("mcp-caps-pool");
    builder.build().expect("a runtime with no drivers asks nothing of the system")
});
static PLAIN: Mutex<Queue> = Mutex::new(Queue::EMPTY);
/// Async handlers have a queue of their own, so that no number of plain ones can hold them up.
static ASYNC: Mutex<Queue> = Mutex::new(Queue::EMPTY);

thread_local! {
    static WORKING_FOR: Cell<Option<&'static Mutex<Queue>>> = const { Cell::new(None) };
}

struct Queue {
    /// Each with the runtime that it sees.
    jobs: VecDeque<(Job, Handle)>,
    working: usize,
    /// Whether one of those threads has yet to start.
    is_one_starting: bool,
}

pub(super) fn push(job: Job, runtime: Handle) {
    let shared = if job.blocking == Blocking::Unlikely { &ASYNC } else { &PLAIN };
    let mut queue = shared.locked();
    queue.jobs.push_back((job, runtime));
    queue.add_thread(shared);
}

pub(super) fn queued() -> usize {
    [&PLAIN, &ASYNC].iter().map(|it| it.locked().jobs.len()).sum()
}

/// Runs `wait`, during which this thread does not count as working.
pub(crate) fn while_waiting<T>(wait: impl FnOnce() -> T) -> T {
    let Some(shared) = WORKING_FOR.get() else { return wait() };
    let mut queue = shared.locked();
    queue.working -= 1;
    queue.add_thread(shared);
    drop(queue);
    let _back = DropGuard::new(shared, |it| it.locked().working += 1);
    wait()
}

impl Queue {
    const EMPTY: Self = Self { jobs: VecDeque::new(), working: 0, is_one_starting: false };

    /// One thread starts at a time, and adds the next before it begins a job. So threads multiply
    /// with the jobs that block, and not with a burst of quick ones.
    fn add_thread(&mut self, shared: &'static Mutex<Self>) {
        if self.jobs.is_empty() || self.is_one_starting || self.working >= MOST_WORKING {
            return;
        }
        (self.is_one_starting, self.working) = (true, self.working + 1);
        THREADS.spawn_blocking(move || {
            WORKING_FOR.set(Some(shared));
            let mut queue = shared.locked();
            queue.is_one_starting = false;
            while let Some((job, runtime)) = queue.jobs.pop_front() {
                queue.add_thread(shared);
                drop(queue);
                let _context = runtime.enter();
                job.begin();
                queue = shared.locked();
            }
            queue.working -= 1;
        });
    }
}
