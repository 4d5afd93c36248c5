//! What a method is given, and what it gives back.

use std::sync::Arc;

use futures::future::BoxFuture;
use tracing::Instrument;

use super::{Connection, Engine, in_flight::Ticket};
use crate::{
    asking::drivers::Exchange,
    handler::Origin,
    scheduler::{self, Blocking},
    wire::{ErrorData, JsonObject, Params},
};

pub(super) struct Request<'a> {
    pub(super) engine: &'a Arc<Engine>,
    pub(super) connection: &'a Connection,
    pub(super) ticket: &'a Ticket,
    pub(super) origin: Origin,
    pub(super) params: Params<'a>,
}

type Work = BoxFuture<'static, Result<JsonObject, ErrorData>>;

pub(crate) enum Served {
    Now(JsonObject),
    /// By work of ours, which never blocks.
    Later(Work),
    /// By work that runs the author's code itself.
    ByHandler(Blocking, Work),
}

impl Served {
    pub(super) fn later(
        work: impl Future<Output = Result<JsonObject, ErrorData>> + Send + 'static,
    ) -> Self {
        Self::Later(Box::pin(work.in_current_span()))
    }

    /// Does the work as part of the task that awaits it, as far as that cannot block.
    pub(crate) async fn finish(self) -> Result<JsonObject, ErrorData> {
        match self {
            Self::Now(result) => Ok(result),
            Self::Later(work) => work.await,
            Self::ByHandler(blocking, work) => {
                let failed = || ErrorData::internal_error("the request failed", None);
                scheduler::run(blocking, work).await.ok_or_else(failed)?
            }
        }
    }
}

impl Request<'_> {
    /// Keeps the `_meta` for the author's code, which may read it after the message has gone.
    pub(super) fn keep_meta(&mut self) -> Result<(), ErrorData> {
        self.origin.meta = Some(self.params.meta.to_object()?.into());
        Ok(())
    }

    pub(super) fn into_exchange(self) -> Exchange {
        Exchange { origin: self.origin, outbound: self.ticket.channel.clone() }
    }
}
