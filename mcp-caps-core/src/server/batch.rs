//! Gathering the replies to a batch.

use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;

use crate::{
    Lock,
    quota::Share,
    wire::{ErrorData, Outgoing, Outlet},
};

pub(crate) fn no_batches() -> ErrorData {
    let problem = "only revision 2025-03-26 has batches: send each message by itself";
    ErrorData::invalid_request(problem, None)
}

pub(super) struct Batch {
    outlet: Arc<dyn Outlet>,
    is_refused: bool,
    /// How many requests have yet to end, the replies so far, and the bytes that those take.
    gathered: Mutex<(usize, Vec<Vec<u8>>, Share)>,
}

impl Batch {
    pub(super) fn new(
        outlet: Arc<dyn Outlet>,
        requests: usize,
        is_refused: bool,
        bytes: Share,
    ) -> Self {
        Self { outlet, is_refused, gathered: Mutex::new((requests, Vec::new(), bytes)) }
    }
}

impl Outlet for Batch {
    fn send(&self, message: Outgoing<'_>) -> bool {
        self.outlet.send(message)
    }

    fn finish(&self, reply: Option<Outgoing<'_>>) {
        let (awaited, replies, bytes) = &mut *self.gathered.locked();
        let reply = reply.map(|reply| match reply {
            Outgoing::Reply(id, Ok(result)) => {
                Outgoing::Reply(id, bytes.grow(result.len()).map(|()| result))
            }
            other => other,
        });
        replies.extend(reply.map(Outgoing::into_bytes));
        *awaited -= 1;
        if *awaited == 0 {
            let batch = Outgoing::Batch { replies, is_refused: self.is_refused };
            self.outlet.finish((!replies.is_empty()).then_some(batch));
        }
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        self.outlet.room()
    }
}
