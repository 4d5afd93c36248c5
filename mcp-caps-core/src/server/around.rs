//! What stands around a call: its layers, and its timeout.

use std::{mem::DropGuard, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::time::Instant;

use super::{
    Engine,
    jobs::{Held, launch},
};
use crate::{
    asking::drivers::Run,
    handler::{Call, CallState, Error, ErrorKind, Produced, Rest, Result},
    manifest::Handler,
    scheduler::{Blocking, catching},
};

impl Engine {
    /// Whether every call has something around it.
    pub(super) fn wraps_calls(&self) -> bool {
        self.server.layers.is_some() || self.server.timeout.is_some()
    }

    /// Runs the layers around `rest`. They are never dropped, so they see a cancellation too.
    pub(super) fn start_wrapped(self: &Arc<Self>, mut call: Call, held: Held, rest: Rest) -> Run {
        let (engine, state) = (self.clone(), call.state().clone());
        let timed: Rest = Box::new(move |call| {
            Box::pin(async move {
                let (state, name, handler) =
                    (call.state().clone(), call.name().to_owned(), call.handler());
                let attended = engine.attend(&state, (&name, handler), rest(call)).await;
                match state.mailbox().is_asking {
                    true => Ok(Produced { is_asking: true, ..Produced::default() }),
                    false => attended,
                }
            })
        });
        state.mailbox().is_layered = self.server.layers.is_some();
        let running: BoxFuture<'static, _> = match &self.server.layers {
            Some(make) => {
                let layers = self.layers.get_or_init(&**make).clone();
                call.rest = Some(timed);
                Box::pin(async move { layers.run(call).await.map(|it| it.0) })
            }
            None => timed(call),
        };
        launch(state, Blocking::Unlikely, held, async { Some(running.await) })
    }

    /// For a call that asks nothing, and so needs no driver. Dropping the future cancels it.
    pub(super) fn run_wrapped(
        self: &Arc<Self>,
        call: Call,
        held: Held,
        rest: Rest,
    ) -> impl Future<Output = Result<Produced>> + use<> {
        let (name, mut run) = (call.name().to_owned(), self.start_wrapped(call, held, rest));
        async move { run.end().await.unwrap_or_else(|| Err(Error::panicked(&name))) }
    }

    /// Gives up on `work` when its call is stopped or its time is up, though a plain `fn` runs on.
    pub(super) async fn attend<T>(
        &self,
        state: &Arc<CallState>,
        (name, handler): (&str, Option<&Handler>),
        work: BoxFuture<'_, Result<T>>,
    ) -> Result<T> {
        let unfinished = DropGuard::new(state, |state| {
            state.stop();
            state.mailbox().lingering = Some(self.calls.owe(&state.origin.sender.owner, 1));
        });
        let own_limit = handler.and_then(|it| it.timeout_secs).map(Duration::from_secs);
        let overrun = async {
            let limit = own_limit.or(self.server.timeout)?;
            state.clock.run_out(Instant::now(), limit).await;
            (own_limit.is_some() || !state.mailbox().is_task).then_some(limit)
        };
        let watched = tokio::select! {
            biased;
            watched = catching(state.watch(work)) => watched,
            Some(limit) = overrun => {
                return Err(Error::new(ErrorKind::TimedOut, format!("`{name}` took longer than {limit:?}")));
            }
        };
        match watched {
            None => Err(Error::panicked(name)),
            Some(None) => Err(Error::cancelled()),
            Some(Some(finished)) => {
                DropGuard::dismiss(unfinished);
                finished
            }
        }
    }
}
