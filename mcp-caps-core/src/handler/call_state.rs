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
    Clearance, Error, Hub, Notice, Origin, Question, Result, Signal, Standing, clock::Clock,
    mailbox::Mailbox,
};
use crate::{
    Lock,
    telemetry::Observation,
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
    pub(crate) observation: Observation,
    pub(crate) clock: Clock,
    is_being_polled: AtomicBool,
    cancelled: AtomicBool,
    mailbox: Mutex<Mailbox>,
}

impl CallState {
    /// For an async handler in the outermost server.
    pub(crate) fn new(
        origin: Origin,
        hub: Arc<Hub>,
        clearance: Clearance,
        observation: Observation,
    ) -> Self {
        Self {
            granted: origin.negotiation().granted().0.into(),
            standing: Standing::new(clearance, origin.caller().cloned(), hub.implications.clone()),
            origin,
            hub,
            prefix: String::new(),
            is_plain: false,
            observation,
            clock: Clock::default(),
            is_being_polled: false.into(),
            retry: Mutex::default(),
            cancelled: false.into(),
            mailbox: Mutex::default(),
        }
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

    /// Cancels the handler, but not what stands around it, which still has its say.
    pub(crate) fn stop(&self) {
        self.cancelled.store(true, Relaxed);
        self.mailbox().wake_handler();
    }

    /// False while an async handler is being dropped.
    pub(crate) fn is_handler_running(&self) -> bool {
        self.is_plain || self.is_being_polled.load(Relaxed)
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
                self.is_being_polled.store(true, Relaxed);
                let poll = handler.as_mut().poll(cx);
                self.is_being_polled.store(false, Relaxed);
                if let Poll::Ready(output) = poll {
                    return Poll::Ready(Some(output));
                }
                self.mailbox().release(Some(cx.waker()));
            }
            if self.is_cancelled() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }

    /// Goes on as a task, once the driver has made one.
    pub(crate) async fn start_task(&self) -> Result<()> {
        let (started, has_started) = tokio::sync::oneshot::channel();
        self.mailbox().post(Signal::StartTask(started));
        has_started.await.map_err(|_| Error::cancelled())?
    }

    pub(crate) fn notify(&self, notice: Notice) {
        self.mailbox().post(Signal::Notice(notice));
    }
}
