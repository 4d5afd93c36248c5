use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::future::BoxFuture;
use governor::{DefaultKeyedRateLimiter, Quota, clock::Clock};

use super::{FromFnLayer, Next, Outcome, from_fn};
use crate::handler::{Call, Error, ErrorKind, Result};

/// A layer that lets each caller make this many `calls` at once, and as many more in each `period`.
/// Callers with no [`Caller`](crate::handler::Caller) share one allowance. Replicas share each
/// allowance through Redis, and apply the limit alone while that is down.
///
/// # Panics
///
/// If either is zero.
pub fn rate_limit(
    calls: u32,
    period: Duration,
) -> FromFnLayer<impl Fn(Call, Next) -> BoxFuture<'static, Result<Outcome>> + Clone + Send + Sync> {
    let quota = NonZeroU32::new(calls)
        .and_then(|burst| Some(Quota::with_period(period / calls)?.allow_burst(burst)));
    let allowances = Arc::new(Allowances {
        by_caller: DefaultKeyedRateLimiter::keyed(
            quota.expect("a rate limit needs some calls and some time"),
        ),
        next_sweep: 0.into(),
    });
    from_fn(move |call: Call, next: Next| -> BoxFuture<'static, _> {
        let allowances = allowances.clone();
        Box::pin(async move {
            // A task that another replica began has been counted there.
            if call.state().mailbox().is_task {
                return next.run(call).await;
            }
            let shared = cfg_select! {
                feature = "redis" => take_shared(&call, calls, period).await,
                _ => None,
            };
            shared.unwrap_or_else(|| allowances.take(call.caller().map(|it| it.id().into()))).map_err(|wait| {
                let seconds = wait.as_millis().div_ceil(1000).max(1);
                Error::new(ErrorKind::RateLimited, format!("this is past the limit of {calls} in {period:?}: try again in {seconds} s"))
            })?;
            next.run(call).await
        })
    })
}

/// `None` if there is no Redis to ask.
#[cfg(feature = "redis")]
async fn take_shared(call: &Call, calls: u32, period: Duration) -> Option<Result<(), Duration>> {
    static LIMIT: std::sync::LazyLock<redis::Script> = crate::cluster::scripts!("rate_limit.lua");

    let link = &call.state().hub.broadcast.as_ref()?.link;
    let name = link.pseudonym(&format!("{calls} {period:?} {:?}", call.caller().map(|it| it.id())));
    let interval = ((period / calls).as_micros() as u64).max(1);
    let wait = link
        .run(&LIMIT, "take", (name, interval, interval.saturating_mul(calls.into())))
        .await
        .ok()?;
    Some((wait == 0).ok_or(Duration::from_millis(wait)))
}

struct Allowances {
    by_caller: DefaultKeyedRateLimiter<Option<Box<str>>>,
    /// The number of callers at which those with a full allowance are forgotten.
    next_sweep: AtomicUsize,
}

impl Allowances {
    fn take(&self, caller: Option<Box<str>>) -> Result<(), Duration> {
        if self.by_caller.len() > self.next_sweep.load(Relaxed) {
            self.by_caller.retain_recent();
            self.next_sweep.store(2 * self.by_caller.len() + 1024, Relaxed);
        }
        self.by_caller
            .check_key(&caller)
            .map_err(|it| it.wait_time_from(self.by_caller.clock().now()))
    }
}
