use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// How far a server is from its end.
#[derive(Clone, Default)]
pub(crate) struct Shutdown {
    /// Fires when it begins to shut down.
    pub(crate) closing: CancellationToken,
    /// Fires when no answer can come any more.
    pub(crate) deaf: CancellationToken,
    /// Fires when it has stopped waiting for its work.
    pub(crate) over: CancellationToken,
    /// What it waits for: requests, tasks and the handlers that they started.
    pub(crate) work: TaskTracker,
    /// The background jobs that can be told to stop. It waits for them only briefly.
    pub(crate) jobs: TaskTracker,
    /// What it owes other replicas. It waits for that last, and only briefly.
    #[cfg(feature = "redis")]
    pub(crate) relays: TaskTracker,
    /// Fires when it has given up its lease.
    #[cfg(feature = "redis")]
    pub(crate) left: CancellationToken,
}

impl Shutdown {
    /// A replica can be sent answers through the others, up to its end.
    pub(crate) fn new(is_replica: bool) -> Self {
        let shutdown = Self::default();
        Self {
            deaf: if is_replica { &shutdown.over } else { &shutdown.closing }.clone(),
            ..shutdown
        }
    }
}
