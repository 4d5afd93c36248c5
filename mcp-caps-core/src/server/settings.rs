use std::{io, sync::Arc, time::Duration};

use tower_layer::Layer;
use tower_service::Service;

use crate::{
    Limits,
    handler::{self, Caller},
    manifest::{Compatibility, Kind, Manifest, SavedManifest, Serve, SetupError, State, Verdict},
    middleware::{Call, Next, Outcome},
    rmcp_bridge::MountedTools,
    vocabulary::Negotiation,
};

/// A `#[server]` value with its settings, ready to serve.
#[derive(Clone)]
pub struct Server {
    pub(crate) manifest: Manifest,
    pub(super) state: Arc<State>,
    pub(crate) limits: Limits,
    pub(super) page_size: Option<usize>,
    pub(super) list_ttl: Duration,
    pub(super) discovery_ttl: Duration,
    pub(super) has_public_lists: bool,
    pub(super) hides_unusable: bool,
    pub(super) ignored_arguments: Vec<String>,
    pub(super) state_secrets: Option<String>,
    #[cfg(feature = "http")]
    pub(crate) redis_url: Option<String>,
    pub(super) layers: Option<Layers>,
    pub(super) timeout: Option<Duration>,
    pub(crate) local_caller: Option<Caller>,
}

/// Makes the services, which may need the runtime.
type Layers = Arc<dyn Fn() -> Next + Send + Sync>;

/// Why serving could not start, or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The server is wrongly declared or configured.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The operating system refused something.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl<S: Serve> From<S> for Server {
    fn from(state: S) -> Self {
        Self::new(state)
    }
}

impl Server {
    /// A server with default settings.
    pub fn new<S: Serve>(state: S) -> Self {
        Self::shared(Arc::new(state))
    }

    /// Like [`new`](Self::new), for a value that the rest of your program also holds.
    pub fn shared<S: Serve>(state: Arc<S>) -> Self {
        Self {
            manifest: S::MANIFEST,
            state,
            limits: Limits::default(),
            page_size: None,
            list_ttl: Duration::ZERO,
            discovery_ttl: Duration::ZERO,
            has_public_lists: false,
            hides_unusable: false,
            ignored_arguments: Vec::new(),
            state_secrets: None,
            #[cfg(feature = "http")]
            redis_url: None,
            layers: None,
            timeout: None,
            local_caller: None,
        }
    }

    /// Replaces the limits and deadlines.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Splits lists into pages. By default a list is one page, since some hosts read only the first.
    #[must_use]
    pub fn page_size(self, items: usize) -> Self {
        Self { page_size: Some(items.max(1)), ..self }
    }

    /// Says how long a client on 2026-07-28 may keep a list. By default it may not.
    #[must_use]
    pub fn cache_lists_for(self, list_ttl: Duration) -> Self {
        Self { list_ttl, ..self }
    }

    /// Says how long a client may keep the result of `server/discover`. By default it may not.
    #[must_use]
    pub fn cache_discovery_for(self, discovery_ttl: Duration) -> Self {
        Self { discovery_ttl, ..self }
    }

    /// Lets a cache that callers share keep the lists and `server/discover`. A list that can vary by
    /// caller stays private.
    #[must_use]
    pub fn public_lists(self) -> Self {
        Self { has_public_lists: true, ..self }
    }

    /// Puts a tower layer, such as one from [`from_fn`](crate::middleware::from_fn), around each call
    /// of a tool, prompt, read and completion. It goes outside the layers that were added before.
    #[must_use]
    pub fn layer<L>(self, layer: L) -> Self
    where
        L: Layer<
                Next,
                Service: Service<Call, Response = handler::Result<Outcome>, Future: Send>
                             + Clone
                             + Send
                             + Sync
                             + 'static,
            > + Send
            + Sync
            + 'static,
        <L::Service as Service<Call>>::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let inner = self.layers.unwrap_or_else(|| Arc::new(Next::innermost));
        Self { layers: Some(Arc::new(move || Next::of(layer.layer(inner())))), ..self }
    }

    /// Fails a call that has worked for this long, unless its handler has `timeout_secs` or it has
    /// become a task. The wait for an answer does not count. By default there is no limit.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Names who is calling on stdio and in the test kit, where there is no token. It never applies
    /// on HTTP.
    #[must_use]
    pub fn local_caller(self, caller: Caller) -> Self {
        Self { local_caller: Some(caller), ..self }
    }

    /// Leaves out of the lists what the caller lacks a scope for, and what a handshake client lacks
    /// a capability for. On 2026-07-28 a list may vary only by its caller.
    #[must_use]
    pub fn hide_unusable(self) -> Self {
        Self { hides_unusable: true, ..self }
    }

    /// Names more arguments that your hosts add to calls by themselves. One is dropped where a
    /// handler's schema would refuse it, unless it is close to a name that the handler declares.
    #[must_use]
    pub fn ignore_arguments(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignored_arguments.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the secrets that seal Replay state and all that is in Redis, in place of `MCP_CAPS_STATE_KEY` and in its format.
    #[must_use]
    pub fn state_key(self, secrets: impl Into<String>) -> Self {
        Self { state_secrets: Some(secrets.into()), ..self }
    }

    /// Makes it one of the replicas that share this Redis or Valkey, in place of the one in
    /// `MCP_CAPS_REDIS_URL`. It applies on HTTP alone, and needs a [`state_key`](Self::state_key).
    #[cfg(feature = "redis")]
    #[must_use]
    pub fn redis_url(self, url: impl Into<String>) -> Self {
        Self { redis_url: Some(url.into()), ..self }
    }

    /// What the `manifest` command prints.
    ///
    /// # Errors
    ///
    /// If an `#[arg(..)]` rule or a hand-written schema cannot be enforced.
    pub fn manifest(&self) -> Result<SavedManifest, SetupError> {
        let mut saved = self.manifest.saved()?;
        saved.extend(MountedTools::of(&self.manifest).records());
        Ok(saved)
    }

    /// What the `clients` command prints, for these named clients.
    pub fn compatibility<'a>(
        &self,
        clients: impl IntoIterator<Item = (&'a str, Negotiation)>,
    ) -> Compatibility {
        let mounted = MountedTools::of(&self.manifest);
        let report = |(name, client): (&str, Negotiation)| {
            let mut report = self.manifest.report(name, &client);
            report
                .handlers
                .extend(mounted.records().map(|it| (Kind::Tool, it.name, Verdict::Unchecked)));
            report
        };
        Compatibility(clients.into_iter().map(report).collect())
    }
}
