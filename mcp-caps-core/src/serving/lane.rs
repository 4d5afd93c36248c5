//! Runs a handler's first poll on the protocol's own thread, which spares most calls two thread
//! switches. A handler that blocks there keeps the thread, and another takes over the protocol.
//!
//! This works because a job runs between two turns of a current-thread runtime, not inside one:
//! any thread can then take the next turn.
//!
//! The lead returns to the oldest thread that is free. Allocators keep freed memory by thread, so a
//! protocol that moved on for good would hold its peak once for each move.

use std::{
    cell::OnceCell,
    collections::VecDeque,
    future::poll_fn,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
        mpsc,
    },
    task::{Poll, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use futures::FutureExt;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::sync::CancellationToken;

use super::{
    overflow::{Overflow, POOL_THREADS},
    placement::Job,
};
use crate::Lock;

/// How long jobs may keep the protocol waiting.
const PATIENCE: Duration = Duration::from_millis(2);
/// For how long after a slow job the others go straight to the blocking pool.
const WARINESS: Duration = Duration::from_millis(50);
/// How many tasks run before jobs do. Larger batches mean fewer writes.
const EVENT_INTERVAL: u32 = 255;
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

pub(super) struct Lane {
    common: Common,
    queue: Mutex<Queue>,
    /// Counts the starts and the ends of jobs, so it is odd during one.
    beat: AtomicU64,
    watchdog: Thread,
    is_watchdog_asleep: AtomicBool,
}

/// What a lane shares with those beside it.
#[derive(Clone)]
struct Common {
    /// The runtime that handlers see, for their timers, sockets and spawned tasks.
    workers: Handle,
    overflow: Overflow,
    /// Ends them all.
    over: CancellationToken,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    leader: Option<Waker>,
    /// How many threads have been started to lead.
    appointed: Rank,
    /// The thread that leads, or the elder that is about to.
    ruling: Rank,
    /// Gives the lead back to an elder whose job has ended. Dropping it dismisses that thread.
    elder: Option<mpsc::Sender<()>>,
    wary_until: Option<Instant>,
    /// The leader then leaves, which drops the runtime and its tasks.
    is_closed: bool,
}

/// A leader's place in the order of appointment.
type Rank = u64;

impl Queue {
    fn wake_leader(&mut self) {
        if let Some(leader) = self.leader.take() {
            leader.wake();
        }
    }

    /// False if no elder is waiting.
    fn restore_elder(&mut self) -> bool {
        self.elder.take().is_some_and(|elder| elder.send(()).is_ok())
    }
}

thread_local! {
    static LED: OnceCell<Arc<Lane>> = const { OnceCell::new() };
}

pub(super) fn cores() -> usize {
    thread::available_parallelism().map_or(2, |cores| cores.get().max(2))
}

impl Lane {
    /// Runs `serve` to its end. The calling thread becomes the watchdog.
    pub(super) fn run<F>(serve: impl FnOnce(Arc<Self>) -> F) -> io::Result<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let workers = Builder::new_multi_thread()
            .worker_threads(cores())
            .max_blocking_threads(POOL_THREADS)
            .enable_all()
            .build()?;
        let lane = Self::new(Common {
            workers: workers.handle().clone(),
            overflow: Overflow::new(workers.handle().clone()),
            over: CancellationToken::new(),
        });
        let output = lane.clone().block_on(serve);
        lane.common.over.cancel();
        // A thread may still be blocked, in a handler or on a terminal.
        workers.shutdown_background();
        output
    }

    /// Runs `work` on one more lane, which shares this one's workers and its end.
    #[cfg(feature = "http")]
    pub(super) fn beside(&self, work: impl Future<Output = ()> + Send + 'static) -> io::Result<()> {
        let (common, over) = (self.common.clone(), self.common.over.clone());
        let work = work.then(|()| over.cancelled_owned());
        let watch = move || {
            if let Err(error) = Self::new(common).block_on(|_| work) {
                tracing::error!(%error, "a protocol thread stopped");
            }
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    fn new(common: Common) -> Arc<Self> {
        Arc::new(Self {
            common,
            queue: Mutex::default(),
            beat: 0.into(),
            watchdog: thread::current(),
            is_watchdog_asleep: false.into(),
        })
    }

    fn block_on<F>(self: Arc<Self>, serve: impl FnOnce(Arc<Self>) -> F) -> io::Result<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        // Jobs and workers wake their requests through the global queue, which must not wait for a
        // burst of new ones.
        let protocol = Builder::new_current_thread()
            .global_queue_interval(1)
            .event_interval(EVENT_INTERVAL)
            .enable_all()
            .build()?;
        let panicked = |_| io::Error::other("serving panicked");
        let serving = {
            let _context = self.common.workers.enter();
            catch_unwind(AssertUnwindSafe(|| serve(self.clone()))).map_err(panicked)?
        };
        let (finish, finished) = mpsc::channel();
        let watchdog = thread::current();
        let serving = AssertUnwindSafe(serving).catch_unwind().map(move |output| {
            drop(finish.send(output));
            watchdog.unpark();
        });
        protocol.spawn(serving.boxed());
        let output = self.watch(&Arc::new(protocol), || finished.try_recv().ok());
        let mut queue = self.queue.locked();
        (queue.is_closed, queue.elder) = (true, None);
        queue.wake_leader();
        output?.map_err(panicked)
    }

    /// Gives the job to the lane that this thread leads, or else to this one.
    pub(super) fn submit(&self, job: Job) {
        LED.with(|led| led.get().map_or(self, Arc::as_ref).enqueue(job));
    }

    fn enqueue(&self, job: Job) {
        let mut queue = self.queue.locked();
        queue.wary_until.take_if(|until| *until <= Instant::now());
        if queue.wary_until.is_some() {
            return self.common.overflow.push(job);
        }
        queue.jobs.push_back(job);
        queue.wake_leader();
    }

    fn watch<T>(
        self: &Arc<Self>,
        protocol: &Arc<Runtime>,
        finished: impl Fn() -> Option<T>,
    ) -> io::Result<T> {
        self.appoint_leader(protocol)?;
        loop {
            let beat = self.beat.load(SeqCst);
            if let Some(output) = finished() {
                return Ok(output);
            }
            thread::park_timeout(PATIENCE);
            if beat % 2 == 1 && self.beat.compare_exchange(beat, beat + 1, SeqCst, SeqCst).is_ok() {
                self.grow_wary();
                self.appoint_leader(protocol)?;
            } else if self.beat.load(SeqCst) == beat {
                self.is_watchdog_asleep.store(true, SeqCst);
                if let Some(output) = finished() {
                    return Ok(output);
                }
                if self.beat.load(SeqCst) == beat {
                    thread::park();
                }
            }
        }
    }

    fn appoint_leader(self: &Arc<Self>, protocol: &Arc<Runtime>) -> io::Result<()> {
        let rank = {
            let mut queue = self.queue.locked();
            if queue.restore_elder() {
                return Ok(());
            }
            queue.appointed += 1;
            queue.ruling = queue.appointed;
            queue.ruling
        };
        let (lane, protocol) = (self.clone(), protocol.clone());
        let leader = thread::Builder::new().name("mcp-caps".into()).stack_size(STACK_BYTES);
        let lead = move || {
            LED.with(|led| drop(led.set(lane.clone())));
            while lane.await_jobs(&protocol) && (lane.run_jobs() || lane.reclaim_lead(rank)) {}
        };
        leader.spawn(lead).map(drop)
    }

    /// Waits for the lead, unless an older thread has it.
    fn reclaim_lead(&self, rank: Rank) -> bool {
        let (elder, restored) = mpsc::channel();
        let mut queue = self.queue.locked();
        if queue.is_closed || queue.ruling < rank {
            return false;
        }
        (queue.ruling, queue.elder) = (rank, Some(elder));
        queue.wake_leader();
        drop(queue);
        restored.recv().is_ok()
    }

    /// Runs the protocol until there are jobs. False if this thread is done.
    fn await_jobs(&self, protocol: &Runtime) -> bool {
        protocol.block_on(poll_fn(|cx| {
            let mut queue = self.queue.locked();
            if queue.is_closed || queue.restore_elder() {
                return Poll::Ready(false);
            }
            if !queue.jobs.is_empty() {
                return Poll::Ready(true);
            }
            queue.leader = Some(cx.waker().clone());
            Poll::Pending
        }))
    }

    /// False if one of them took so long that this thread has lost the lead.
    fn run_jobs(&self) -> bool {
        let (_context, started) = (self.common.workers.enter(), Instant::now());
        loop {
            let Some(job) = self.queue.locked().jobs.pop_front() else { return true };
            let beat = self.beat.fetch_add(1, SeqCst) + 1;
            if self.is_watchdog_asleep.swap(false, SeqCst) {
                self.watchdog.unpark();
            }
            job.begin();
            if self.beat.compare_exchange(beat, beat + 1, SeqCst, SeqCst).is_err() {
                return false;
            }
            if started.elapsed() > PATIENCE {
                self.grow_wary();
            }
        }
    }

    fn grow_wary(&self) {
        let mut queue = self.queue.locked();
        queue.wary_until = Some(Instant::now() + WARINESS);
        queue.jobs.drain(..).for_each(|job| self.common.overflow.push(job));
    }
}
