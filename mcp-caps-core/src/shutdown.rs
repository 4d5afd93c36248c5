use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How far a server is from its end.
#[derive(Clone, Default)]
pub(crate) struct Shutdown {
    /// Fires when it begins to shut down, after which no answer can come.
    pub(crate) closing: CancellationToken,
    /// Fires when it has stopped waiting for its work.
    pub(crate) over: CancellationToken,
    /// What it waits for: requests, tasks and the handlers that they started.
    pub(crate) work: TaskTracker,
    /// The background jobs that can be told to stop. It waits for them only briefly.
    pub(crate) jobs: TaskTracker,
}
