use futures::future::BoxFuture;

use crate::handler::{Negotiated, Notice, Result, Tasks};

impl<State> Tasks<State> {
    /// Sets the status message that the client sees when it polls.
    pub fn status(&self, message: impl Into<String>)
    where
        State: Negotiated<Tasks>,
    {
        self.call.notify(Notice::Status(message.into()));
    }

    /// Turns the call into a task from here on. Only a `manual_task` tool needs this: it can ask
    /// its questions, or answer a small job, before there is a task.
    ///
    /// # Errors
    ///
    /// If the server holds its limit of tasks.
    pub fn start(&self) -> BoxFuture<'_, Result<()>>
    where
        State: Negotiated<Tasks>,
    {
        Box::pin(self.call.start_task())
    }
}
