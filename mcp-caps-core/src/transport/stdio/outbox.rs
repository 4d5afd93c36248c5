//! The output. Messages gather in one buffer, so that a burst of replies is one write.

use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::Notify,
};
use tokio_util::sync::CancellationToken;

use crate::{
    Lock,
    wire::{Outgoing, Outlet},
};

pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// With this much unread by the client, the server stops reading and handlers' notices wait.
const BACKLOG_BYTES: usize = 32 << 20;
const KEPT_CAPACITY: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Outbox {
    backlog: Mutex<Backlog>,
    filled: Notify,
    emptied: Notify,
}

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    is_closed: bool,
}

impl Outbox {
    fn push(&self, write_line: impl FnOnce(&mut Vec<u8>)) {
        let mut backlog = self.backlog.locked();
        if backlog.is_closed {
            return;
        }
        if backlog.bytes.is_empty() {
            self.filled.notify_one();
        }
        write_line(&mut backlog.bytes);
        backlog.bytes.push(b'\n');
    }

    pub(super) fn is_full(&self) -> bool {
        self.backlog.locked().bytes.len() > BACKLOG_BYTES
    }

    /// What was pushed before is still written.
    pub(super) fn close(&self) {
        self.backlog.locked().is_closed = true;
        self.filled.notify_one();
    }

    pub(super) async fn write_to(self: Arc<Self>, mut output: Output, closing: CancellationToken) {
        let mut bytes = Vec::new();
        loop {
            self.filled.notified().await;
            let is_last = {
                let mut backlog = self.backlog.locked();
                std::mem::swap(&mut backlog.bytes, &mut bytes);
                backlog.is_closed
            };
            if bytes.len() > BACKLOG_BYTES {
                self.emptied.notify_waiters();
            }
            if let Err(error) =
                async { output.write_all(&bytes).await.and(output.flush().await) }.await
            {
                tracing::warn!(%error, "the client has gone");
                *self.backlog.locked() = Backlog { bytes: Vec::new(), is_closed: true };
                self.emptied.notify_waiters();
                return closing.cancel();
            }
            if is_last {
                return;
            }
            bytes.clear();
            bytes.shrink_to(KEPT_CAPACITY);
        }
    }
}

impl Outlet for Outbox {
    fn send(&self, message: Outgoing<'_>) -> bool {
        self.push(|out| message.write_to(out));
        true
    }

    fn finish(&self, reply: Option<Outgoing<'_>>) {
        match reply {
            // A revision that has no batches has no list of replies either.
            Some(Outgoing::Batch { replies, is_refused: true }) => {
                replies.iter().for_each(|reply| self.push(|out| out.extend_from_slice(reply)));
            }
            Some(reply) => self.push(|out| reply.write_to(out)),
            None => {}
        }
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            loop {
                let emptied = self.emptied.notified();
                if !self.is_full() {
                    return;
                }
                emptied.await;
            }
        })
    }
}
