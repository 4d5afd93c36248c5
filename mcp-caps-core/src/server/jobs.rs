//! Starting the author's code: a handler's body, or a background job.

use std::sync::Arc;

use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::Instrument;

use super::{Engine, entry::Entry};
use crate::{
    asking::{drivers::Run, with_steps},
    handler::{CallState, Caller, Origin, Produced, Result, Returned, Signal, param::Params},
    manifest::{Driver, Kind, Role, Slot},
    quota::Share,
    scheduler::{self, Blocking, catching},
    telemetry::Observation,
    vocabulary::Capability,
};

/// A place in what a shutdown waits for, and the share of the held bytes that the arguments take.
pub(super) type Held = (Option<TaskTrackerToken>, Option<Share>);

/// Why a handler is run.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Purpose {
    #[default]
    Result,
    /// To learn whether the caller can read a resource.
    Subscription,
}

impl Entry {
    pub(super) fn blocking(&self, purpose: Purpose) -> Blocking {
        let waits =
            || self.handler.driver() != Driver::None || self.handler.uses(Capability::Tasks);
        match self.shim.body.is_plain() {
            true if self.handler.kind == Kind::Background => Blocking::Expected,
            true if !self.is_silent && waits() => Blocking::Expected,
            true => Blocking::Possible,
            // A `subscribe` function may be plain.
            false if purpose == Purpose::Subscription => Blocking::Possible,
            false => Blocking::Unlikely,
        }
    }
}

impl Engine {
    pub(super) fn new_call(
        &self,
        entry: &Entry,
        origin: Origin,
        observation: Observation,
    ) -> Arc<CallState> {
        let mut call =
            CallState::new(origin, self.hub.clone(), entry.clearance.clone(), observation);
        (call.prefix, call.is_plain) = (entry.section.prefix.clone(), entry.shim.body.is_plain());
        call.into()
    }

    /// What the handler returns, or `None` if its call is cancelled first.
    pub(super) async fn body(
        &self,
        entry: &Entry,
        purpose: Purpose,
        (call, caller): (Option<&Arc<CallState>>, Option<&Caller>),
        mut slots: Vec<Slot>,
    ) -> Option<Result<Produced>> {
        if call.is_some_and(|it| it.is_cancelled()) {
            return None;
        }
        let state = entry.section.state(&*self.server.state);
        let mut params =
            Params { state, call, caller, spec: entry.spec.as_ref(), slots: slots.iter_mut() };
        let handler = match entry.shim.watching.filter(|_| purpose == Purpose::Subscription) {
            Some(watching) => watching(&mut params),
            None => entry.shim.body.start(params),
        };
        let Some(call) = call else { return Some(handler.await) };
        let handler = if entry.handler.replay {
            Box::pin(with_steps(call.clone(), handler))
        } else {
            handler
        };
        let outcome = call.watch(handler).await?;
        Some(outcome.map(|it| Produced { has_asked: call.mailbox().has_asked, ..it }))
    }

    pub(super) fn start(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        purpose: Purpose,
        call: Arc<CallState>,
        slots: Vec<Slot>,
        held: Held,
    ) -> Run {
        let (engine, entry) = (self.clone(), entry.clone());
        launch(call.clone(), entry.blocking(purpose), held, async move {
            engine.body(&entry, purpose, (Some(&call), call.origin.caller()), slots).await
        })
    }

    /// Starts the `#[background]` jobs. They are cancelled when the server closes.
    pub(crate) fn start_background_jobs(self: &Arc<Self>) {
        for entry in self.catalog.of_kind(Kind::Background) {
            let call = self.new_call(entry, Origin::undeclared(), Observation::default());
            let slots = entry.handler.parameters.iter().map(|_| None).collect();
            let can_stop = !entry.shim.body.is_plain()
                || entry.handler.parameters.iter().any(|it| matches!(it.role, Role::Context));
            let mut run = self.start(
                entry,
                Purpose::Result,
                call,
                slots,
                (can_stop.then(|| self.shutdown.jobs.token()), None),
            );
            let (closing, name) = (self.shutdown.closing.clone(), entry.name.clone());
            crate::spawn(async move {
                let ending = closing.run_until_cancelled(run.next()).await;
                if let Some(Signal::Ended(Some(Err(error)))) = ending {
                    tracing::error!(job = name, %error, "a background job failed");
                }
            });
        }
    }
}

/// Runs `work` apart from its driver, which must go on sending while it blocks. `held` is dropped
/// when it has returned.
pub(super) fn launch(
    call: Arc<CallState>,
    blocking: Blocking,
    held: Held,
    work: impl Future<Output = Returned> + Send + 'static,
) -> Run {
    let run = Run::new(call.clone());
    scheduler::start(blocking, async move {
        let returned = catching(work.instrument(call.observation.span())).await;
        drop(held);
        call.mailbox().post(Signal::Ended(returned.flatten()));
    });
    run
}
