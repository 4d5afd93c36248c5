//! A thread that runs the protocol and, between two turns of its runtime, the jobs that the
//! protocol has started. A job is thus never inside the runtime, so if it blocks, a stand-in can
//! take the next turn.

use std::{
    cell::OnceCell,
    future::poll_fn,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use futures::FutureExt;
use tokio::runtime::{Builder, Handle, Runtime};

use super::{
    handover::Handover,
    job::{Blocking, Job},
    pool::{self, STACK_BYTES},
};
use crate::Lock;

/// How long jobs may keep the protocol waiting.
const PATIENCE: Duration = Duration::from_millis(2);
/// For how long after a slow job the others go straight to the pool.
const DIVERSION: Duration = Duration::from_millis(50);
/// How many tasks run before jobs do. Larger batches mean fewer writes.
const EVENT_INTERVAL: u32 = 255;

thread_local! {
    static CURRENT: OnceCell<Arc<ProtocolThread>> = const { OnceCell::new() };
}

struct ProtocolThread {
    handover: Handover<Job>,
    is_diverting: AtomicBool,
    workers: Handle,
}

/// The threads of a server that brings its own. Dropping it ends them.
pub(crate) struct Threads {
    /// The runtime that handlers see, for their timers, sockets and spawned tasks.
    workers: Option<Runtime>,
    protocol: Mutex<Vec<Arc<ProtocolThread>>>,
}

pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(2, |cores| cores.get().max(2))
}

pub(super) fn is_current() -> bool {
    CURRENT.with(|it| it.get().is_some())
}

/// The runtime in which a job that starts here should go on.
pub(super) fn workers() -> Handle {
    CURRENT.with(|it| it.get().map_or_else(Handle::current, |it| it.workers.clone()))
}

/// Gives the job back unless this is a protocol thread that can spare the time.
pub(super) fn offer(job: Job) -> Result<(), Job> {
    CURRENT.with(|current| match current.get() {
        Some(it) if job.blocking != Blocking::Expected && !it.is_diverting.load(Relaxed) => {
            it.handover.offer(job)
        }
        _ => Err(job),
    })
}

fn panicked<E>(_: E) -> io::Error {
    io::Error::other("serving panicked")
}

impl Threads {
    pub(crate) fn new() -> io::Result<Self> {
        let mut workers = Builder::new_multi_thread();
        workers.worker_threads(cores()).thread_stack_size(STACK_BYTES).enable_all();
        Ok(Self { workers: Some(workers.build()?), protocol: Mutex::default() })
    }

    fn workers(&self) -> &Handle {
        self.workers.as_ref().expect("only a drop takes it").handle()
    }

    /// Runs the author's code on this thread, where it sees the runtime that handlers do.
    pub(crate) fn enter<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        let _context = self.workers().enter();
        catch_unwind(AssertUnwindSafe(work)).map_err(panicked)
    }

    /// Starts a protocol thread, and gives the runtime that it drives.
    pub(crate) fn add(&self) -> io::Result<Handle> {
        // Jobs and workers wake their requests through the global queue, which must not wait for a
        // burst of new ones.
        let mut runtime = Builder::new_current_thread();
        runtime.global_queue_interval(1).event_interval(EVENT_INTERVAL).enable_all();
        let runtime = Arc::new(runtime.thread_stack_size(STACK_BYTES).build()?);
        let protocol = Arc::new(ProtocolThread {
            handover: Handover::new(),
            is_diverting: false.into(),
            workers: self.workers().clone(),
        });
        self.protocol.locked().push(protocol.clone());
        let handle = runtime.handle().clone();
        protocol.start("mcp-caps", ProtocolThread::own, runtime.clone())?;
        protocol.start("mcp-caps-stand-in", ProtocolThread::stand_in, runtime)?;
        Ok(handle)
    }

    /// Runs `serving` on a new protocol thread. This one only waits, so it may be in any runtime.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        serving: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        let (finish, finished) = mpsc::channel();
        self.add()?.spawn(serving.map(move |output| drop(finish.send(output))).boxed());
        finished.recv().map_err(panicked)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.protocol.locked().iter().for_each(|it| it.handover.close());
        // A thread may still be blocked, in a handler or on a terminal.
        if let Some(workers) = self.workers.take() {
            workers.shutdown_background();
        }
    }
}

impl ProtocolThread {
    fn start(
        self: &Arc<Self>,
        name: &str,
        role: fn(&Self, &Runtime),
        runtime: Arc<Runtime>,
    ) -> io::Result<()> {
        let this = self.clone();
        let play = move || {
            CURRENT.with(|current| drop(current.set(this.clone())));
            role(&this, &runtime);
        };
        thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(play).map(drop)
    }

    fn own(&self, runtime: &Runtime) {
        while runtime.block_on(poll_fn(|cx| self.handover.poll_jobs(cx))) {
            let _context = self.workers.enter();
            while let Some(job) = self.handover.next_job() {
                job.begin();
            }
        }
    }

    fn stand_in(&self, runtime: &Runtime) {
        let mut seen = 0;
        while let Some(batch) = self.handover.batch_after(seen) {
            seen = batch;
            thread::sleep(PATIENCE);
            let Some(jobs) = self.handover.relieve(batch) else { continue };
            // Until the flag is seen, `offer` refuses jobs itself.
            self.is_diverting.store(true, Relaxed);
            jobs.into_iter().for_each(|job| pool::push(job, self.workers.clone()));
            runtime.block_on(poll_fn(|cx| self.handover.poll_return(cx)));
            thread::sleep(DIVERSION);
            self.is_diverting.store(false, Relaxed);
        }
    }
}
