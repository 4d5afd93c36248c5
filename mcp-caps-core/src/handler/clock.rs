//! How long a handler has worked, as against waited for an answer.

use std::{mem::DropGuard, sync::Mutex, time::Duration};

use tokio::time::{Instant, sleep};

use crate::Lock;

/// While a question is open the time left stands still, so looking more often would be idle.
const LEAST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Clock(Mutex<Waits>);

#[derive(Default)]
struct Waits {
    open: usize,
    since: Option<Instant>,
    past: Duration,
}

impl Clock {
    /// It stands still until this is dropped.
    pub(crate) fn pause(&self) -> impl Sized {
        let mut waits = self.0.locked();
        waits.open += 1;
        waits.since.get_or_insert_with(Instant::now);
        DropGuard::new(self, |clock| {
            let waits = &mut *clock.0.locked();
            waits.open -= 1;
            waits.past +=
                waits.since.take_if(|_| waits.open == 0).map_or_default(|it| it.elapsed());
        })
    }

    /// Completes when it has run for `limit` since `start`.
    pub(crate) async fn run_out(&self, start: Instant, limit: Duration) {
        loop {
            let Waits { since, past, .. } = *self.0.locked();
            let worked =
                since.unwrap_or_else(Instant::now).duration_since(start).saturating_sub(past);
            match limit.saturating_sub(worked) {
                Duration::ZERO => return,
                left if since.is_some() => sleep(left.max(LEAST_PAUSE)).await,
                left => sleep(left).await,
            }
        }
    }
}
