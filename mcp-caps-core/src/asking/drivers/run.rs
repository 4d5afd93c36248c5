use std::{future::poll_fn, sync::Arc};

use crate::handler::{Call, Signal};

/// A handler in motion, as the signals that its driver must act on. Dropping it cancels the handler.
pub(crate) struct Run(pub(crate) Arc<Call>);

impl Run {
    /// The next signal. The last is `Ended`. Safe to cancel.
    pub(crate) async fn next(&mut self) -> Signal {
        poll_fn(|cx| self.0.mailbox().poll_signal(cx)).await
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
