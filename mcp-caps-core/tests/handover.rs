//! The agreement between a protocol thread and its stand-in, under every interleaving.
//!
//! loom fails a test in which all threads wait, so a lost wake-up shows as a deadlock.

#[path = "../src/scheduler/handover.rs"]
mod handover;

use std::future::poll_fn;

use handover::Handover;
use loom::{
    future::block_on,
    sync::{Arc, Mutex, mpsc},
    thread::{self, JoinHandle},
};

type Job = Box<dyn FnOnce() + Send>;

fn start_owner(handover: &Arc<Handover<Job>>) -> JoinHandle<()> {
    let handover = handover.clone();
    thread::spawn(move || {
        while block_on(poll_fn(|cx| handover.poll_jobs(cx))) {
            while let Some(job) = handover.next_job() {
                job();
            }
        }
    })
}

/// It is its own pool, and has no clock: loom tries its watch at every moment.
fn start_stand_in(
    handover: &Arc<Handover<Job>>,
    protocol: impl FnOnce() + Send + 'static,
) -> JoinHandle<()> {
    let (handover, mut protocol) = (handover.clone(), Some(Box::new(protocol) as Job));
    thread::spawn(move || {
        let mut seen = 0;
        while let Some(batch) = handover.batch_after(seen) {
            seen = batch;
            if let Some(jobs) = handover.relieve(batch) {
                jobs.into_iter().chain(protocol.take()).for_each(|job| job());
                block_on(poll_fn(|cx| handover.poll_return(cx)));
            }
        }
    })
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

fn submit(handover: &Handover<Job>, job: impl FnOnce() + Send + 'static) {
    if let Err(job) = handover.offer(Box::new(job)) {
        job();
    }
}

#[test]
fn every_job_runs_once_and_both_threads_end() {
    check(|| {
        let (handover, ran) = (Arc::new(Handover::new()), Arc::new(Mutex::new(Vec::new())));
        let threads = [start_owner(&handover), start_stand_in(&handover, || {})];
        for number in 0..2 {
            let ran = ran.clone();
            submit(&handover, move || ran.lock().unwrap().push(number));
        }
        handover.close();
        threads.into_iter().for_each(|it| it.join().unwrap());
        ran.lock().unwrap().sort_unstable();
        assert_eq!(*ran.lock().unwrap(), [0, 1]);
    });
}

#[test]
fn a_job_that_blocks_holds_up_neither_the_protocol_nor_the_next_job() {
    check(|| {
        let (handover, (event, events)) = (Arc::new(Handover::<Job>::new()), mpsc::channel());
        let (begin, begun) = mpsc::channel();
        let (protocol, (end, ended)) = (event.clone(), mpsc::channel());
        submit(&handover, move || {
            begin.send(()).unwrap();
            end.send([(); 2].map(|()| events.recv().unwrap())).unwrap();
        });
        let owner = start_owner(&handover);
        begun.recv().unwrap();
        let stand_in = start_stand_in(&handover, move || protocol.send("protocol").unwrap());
        submit(&handover, move || event.send("job").unwrap());
        let mut awaited = ended.recv().unwrap();
        handover.close();
        [owner, stand_in].into_iter().for_each(|it| it.join().unwrap());
        awaited.sort_unstable();
        assert_eq!(awaited, ["job", "protocol"]);
    });
}

#[test]
fn a_batch_wakes_the_stand_in() {
    check(|| {
        let handover = Arc::new(Handover::<Job>::new());
        let (owner, stand_in) = (start_owner(&handover), handover.clone());
        let watching = thread::spawn(move || stand_in.batch_after(0));
        submit(&handover, || {});
        assert_eq!(watching.join().unwrap(), Some(1));
        handover.close();
        owner.join().unwrap();
    });
}
