//! Running the `list` and `complete` functions beside a handler.

use std::sync::Arc;

use tracing::Instrument;

use super::{Engine, entry::Entry};
use crate::{
    handler::{
        Call, CallKind, Error, Origin, Result, Typed,
        hook_params::{Hook, HookInput},
    },
    scheduler::{self, Blocking},
    telemetry::Observation,
    wire::ErrorData,
};

pub(super) struct Listed<T> {
    pub(super) items: Vec<T>,
    /// Whether the function can tell who is calling.
    pub(super) has_seen_caller: bool,
}

impl Engine {
    pub(super) async fn run_hook<T: Send + 'static>(
        self: Arc<Self>,
        entry: Arc<Entry>,
        hook: Hook<T>,
        typed: Typed,
        call: Call,
    ) -> Result<Listed<T>> {
        let (failure, span) = (Error::panicked(&entry.name), call.state().observation.span());
        let held = self.shutdown.work.token();
        let running = async move {
            let (_held, servers, mut has_seen_caller) =
                (held, entry.section.states(&*self.server.state), false);
            let input = HookInput {
                servers: &servers,
                call: &call,
                typed: &typed,
                slots: &mut Vec::new(),
                has_seen_caller: &mut has_seen_caller,
            };
            Ok(Listed { items: hook(input).await?, has_seen_caller })
        };
        scheduler::run(Blocking::Possible, running.instrument(span)).await.ok_or(failure)?
    }

    pub(super) async fn run_list<T: Send + 'static>(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        hook: Hook<T>,
        origin: &Origin,
    ) -> Result<Listed<T>, ErrorData> {
        let _in_flight = self.calls.take(&origin.sender.owner, 1)?;
        let state = self.new_call(entry, origin.clone(), Observation::within_current());
        let call = Call::new(CallKind::List, &entry.name, Some(entry.handler), state.clone());
        let running = Box::pin(self.clone().run_hook(entry.clone(), hook, Typed::default(), call));
        let listed = self.attend(&state, (&entry.name, Some(entry.handler)), running).await;
        listed.map_err(|error| entry.reporter().rpc_error(&error, origin.revision()))
    }
}
