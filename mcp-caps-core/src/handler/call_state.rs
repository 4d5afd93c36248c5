use std::{
    future::poll_fn,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicU16, Ordering::Relaxed},
    },
    task::Poll,
};

use futures::future::BoxFuture;

use super::{
    Clearance, Error, Hub, Notice, Origin, Question, Result, Signal, Standing, mailbox::Mailbox,
};
use crate::{
    Lock,
    vocabulary::{Capabilities, Need, Negotiation},
};

/// One run of a handler, which can span several requests. Guards and handles are views of it.
#[doc(hidden)]
pub struct CallState {
    /// The request that began it.
    pub(crate) origin: Origin,
    pub(crate) hub: Arc<Hub>,
    pub(crate) standing: Arc<Standing>,
    /// The mount prefix of the handler's server.
    pub(crate) prefix: String,
    /// A plain `fn` that blocks on a question never ends its poll, so its questions cannot wait.
    pub(crate) is_plain: bool,
    /// What the latest request negotiated, kept apart so that a check takes no lock.
    granted: AtomicU16,
    retry: Mutex<Option<Negotiation>>,
    cancelled: AtomicBool,
    mailbox: Mutex<Mailbox>,
}

impl CallState {
    pub(crate) fn new(
        origin: Origin,
        hub: Arc<Hub>,
        clearance: Clearance,
        prefix: String,
        is_plain: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            granted: origin.negotiation().granted().0.into(),
            standing: Standing::new(clearance, origin.caller().cloned(), hub.implications.clone()),
            origin,
            hub,
            prefix,
            is_plain,
            retry: Mutex::default(),
            cancelled: false.into(),
            mailbox: Mutex::default(),
        })
    }

    pub(crate) fn granted(&self) -> Capabilities {
        Capabilities(self.granted.load(Relaxed))
    }

    pub(crate) fn require(&self, need: Need) -> Result<()> {
        let retry = self.retry.locked();
        retry.as_ref().unwrap_or(self.origin.negotiation()).require([need]).map_err(Error::refused)
    }

    pub(crate) fn renegotiate(&self, negotiation: &Negotiation) {
        self.granted.store(negotiation.granted().0, Relaxed);
        *self.retry.locked() = Some(negotiation.clone());
    }

    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
        self.mailbox().close();
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub(crate) fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.locked()
    }

    pub(crate) fn ask_again(&self, questions: Vec<Question>) {
        let mut mailbox = self.mailbox();
        mailbox.restage(questions);
        if self.is_plain {
            mailbox.release(None);
        }
    }

    /// Polls `handler`, releasing the questions of each poll together. `None` once it is cancelled.
    pub(crate) async fn watch<T>(&self, mut handler: BoxFuture<'_, T>) -> Option<T> {
        poll_fn(|cx| {
            if !self.is_cancelled() {
                if let Poll::Ready(output) = handler.as_mut().poll(cx) {
                    return Poll::Ready(Some(output));
                }
                self.mailbox().release(Some(cx.waker()));
            }
            if self.is_cancelled() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }

    pub(crate) fn notify(&self, notice: Notice) {
        self.mailbox().post(Signal::Notice(notice));
    }
}
