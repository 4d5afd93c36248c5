//! Starting the author's code: a handler's body, a function beside it, or a background job.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{Engine, catalog::Entry};
use crate::{
    asking::{drivers::Run, with_steps},
    handler::{CallState, Client, Hook, Origin, Produced, Result, Signal, Typed, param::Params},
    manifest::{Driver, Kind, Role, Slot},
    quota::Share,
    scheduler::{self, Blocking, catching},
    vocabulary::{Capability, Negotiation, Revision},
    wire::ErrorData,
};

/// A place in what a shutdown waits for, and the share of the held bytes that the arguments take.
type Held = (Option<TaskTrackerToken>, Option<Share>);

impl Entry {
    pub(super) fn blocking(&self) -> Blocking {
        let waits =
            || self.handler.driver() != Driver::None || self.handler.uses(Capability::Tasks);
        match self.shim.body.is_plain() {
            true if self.handler.kind == Kind::Background => Blocking::Expected,
            true if !self.takes_only_arguments && waits() => Blocking::Expected,
            true => Blocking::Possible,
            false => Blocking::Unlikely,
        }
    }
}

impl Engine {
    /// What the handler returns, or `None` if its call is cancelled first.
    pub(super) async fn body(
        &self,
        entry: &Entry,
        call: Option<&Arc<CallState>>,
        mut slots: Vec<Slot>,
    ) -> Option<Result<Produced>> {
        if call.is_some_and(|it| it.is_cancelled()) {
            return None;
        }
        let state = entry.section.state(&*self.server.state);
        let handler = entry.shim.body.start(Params { state, call, slots: slots.iter_mut() });
        let Some(call) = call else { return Some(handler.await) };
        let handler = if entry.handler.replay {
            Box::pin(with_steps(call.clone(), handler))
        } else {
            handler
        };
        let outcome = call.watch(handler).await?;
        Some(outcome.map(|it| Produced { has_asked: call.mailbox().has_asked, ..it }))
    }

    /// Runs a handler apart from its driver, which must go on sending while the handler blocks.
    /// `held` is dropped when the handler has returned.
    pub(super) fn start(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        call: Arc<CallState>,
        slots: Vec<Slot>,
        held: Held,
    ) -> Run {
        let (run, engine, entry) = (Run::new(call.clone()), self.clone(), entry.clone());
        scheduler::start(entry.blocking(), async move {
            let outcome = catching(engine.body(&entry, Some(&call), slots)).await;
            drop(held);
            call.mailbox().post(Signal::Ended(outcome.flatten()));
        });
        run
    }

    pub(super) async fn run_hook<T: Send + 'static>(
        &self,
        entry: &Entry,
        hook: Hook<T>,
        typed: Typed,
        origin: &Origin,
    ) -> Result<Vec<T>, ErrorData> {
        let held = (self.calls.take(&origin.sender.owner, 1)?, self.shutdown.work.token());
        let (state, section) = (Arc::clone(&self.server.state), entry.section.clone());
        let items = scheduler::run(Blocking::Possible, async move {
            let _held = held;
            hook(section.state(&*state), &typed).await
        });
        let items = items.await.ok_or_else(|| entry.panicked())?;
        items.map_err(|error| entry.rpc_error(&error, origin.revision()))
    }

    /// Starts the `#[background]` jobs. They are cancelled when the server closes.
    pub(crate) fn start_background_jobs(self: &Arc<Self>) {
        for entry in self.catalog.of_kind(Kind::Background) {
            let nobody =
                Client::new(Negotiation::new(Revision::V2026_07_28, json!({})), Value::Null);
            let call = CallState::new(
                Origin::new(nobody),
                self.hub.clone(),
                entry.section.prefix.clone(),
                false,
            );
            let slots = entry.handler.parameters.iter().map(|_| None).collect();
            let can_stop = !entry.shim.body.is_plain()
                || entry.handler.parameters.iter().any(|it| matches!(it.role, Role::Context));
            let mut run = self.start(
                entry,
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
