//! All that a server's connections share.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use rmcp::{
    ErrorData,
    model::{Icon, Implementation, MetaObject, ProtocolVersion, ServerCapabilities, ServerConfig},
};
use serde_json::{Value, json};

use super::{Server, catalog::Catalog, placement::Placement, unchecked::UncheckedTools};
use crate::{
    asking::{KEY_VARIABLE, Replayer, Sealer, Suspended, TaskTable, WaitingRoom},
    handler::{Call, Client, Hub, Origin},
    manifest::{Kind, SetupError},
    vocabulary::{Negotiation, Revision},
};

pub(super) struct Engine {
    pub(super) server: Server,
    pub(super) catalog: Catalog,
    pub(super) unchecked: UncheckedTools,
    pub(super) hub: Arc<Hub>,
    pub(super) placement: Placement,
    pub(super) room: Arc<WaitingRoom>,
    pub(super) suspended: Arc<Suspended>,
    pub(super) replayer: Replayer,
    pub(super) tasks: Arc<TaskTable>,
    pub(super) calls: Gauge,
    pub(super) streams: Gauge,
    /// The `_meta` of each result on 2026-07-28.
    pub(super) identity: MetaObject,
    advertised: [OnceLock<ServerCapabilities>; Revision::ALL.len()],
}

impl Engine {
    pub(super) fn new(server: Server, placement: Placement) -> Result<Arc<Self>, SetupError> {
        let catalog = Catalog::new(&server.manifest)?;
        let unchecked = UncheckedTools::of(&server.manifest);
        unchecked.reject_twins(|name| catalog.named(Kind::Tool, name).is_some())?;

        let replays = catalog.entries.iter().any(|entry| entry.handler.replay);
        let secrets = server
            .state_secrets
            .clone()
            .or_else(|| std::env::var_os(KEY_VARIABLE).map(|it| it.to_string_lossy().into_owned()));
        let sealer = Sealer::new(secrets.as_deref().filter(|_| replays)).map_err(SetupError)?;

        let switches = catalog
            .entries
            .iter()
            .map(|it| (it.handler.kind, it.name.clone(), !it.handler.disabled));
        let room = WaitingRoom::new(server.limits.clone());
        let info = json!({ "name": server.manifest.name, "version": server.manifest.version });
        Ok(Arc::new(Self {
            hub: Arc::new(Hub::new(switches)),
            suspended: Suspended::new(room.clone()),
            replayer: Replayer(sealer),
            tasks: TaskTable::new(room.clone()),
            calls: Gauge::new(server.limits.calls_in_flight, "calls in flight"),
            streams: Gauge::new(server.limits.subscriptions, "subscription streams"),
            identity: rmcp::model::object(json!({ "io.modelcontextprotocol/serverInfo": info }))
                .into(),
            advertised: Default::default(),
            server,
            catalog,
            unchecked,
            placement,
            room,
        }))
    }

    pub(super) fn advertised(&self, revision: Revision) -> &ServerCapabilities {
        self.advertised[revision as usize].get_or_init(|| {
            let mut advertised = self.server.manifest.advertised(revision);
            for section in ["extensions", "experimental"] {
                let settings = advertised.get_mut(section).and_then(Value::as_object_mut);
                settings
                    .into_iter()
                    .flatten()
                    .filter(|it| !it.1.is_object())
                    .for_each(|it| *it.1 = json!({}));
            }
            serde_json::from_value(advertised).expect("every capability is an object")
        })
    }

    pub(super) fn introduce(&self, revision: Revision) -> ServerConfig {
        let manifest = &self.server.manifest;
        let mut config = ServerConfig::new(self.advertised(revision).clone());
        config.protocol_version = protocol_version(revision);
        config.instructions = text(manifest.instructions);
        config.server_info = Implementation::new(manifest.name, manifest.version);
        config.server_info.title = title(manifest.title, revision);
        config.server_info.icons = icons(manifest.icons, revision);
        config
    }

    /// Starts the `#[background]` jobs. They stop when the server closes.
    pub(super) fn start_jobs(self: &Arc<Self>) {
        for entry in self.catalog.of_kind(Kind::Background) {
            let nobody =
                Client::new(Negotiation::new(Revision::V2026_07_28, json!({})), Value::Null);
            let call =
                Call::new(Origin::new(nobody), self.hub.clone(), entry.scope.prefix.clone(), false);
            let slots = entry.handler.parameters.iter().map(|_| None).collect();
            let job = self.start(entry, call, slots);
            let (closing, name) = (self.room.closing.clone(), entry.name.clone());
            crate::spawn(async move {
                if let Some(Some(Err(error))) = closing.run_until_cancelled(job).await {
                    tracing::error!(job = name, %error, "a background job failed");
                }
            });
        }
    }

    /// Waits for the work that outlives its request. The caller sets the deadline.
    pub(super) async fn settle(&self) {
        self.room.closing.cancel();
        self.room.detached.close();
        self.room.detached.wait().await;
    }
}

pub(crate) fn protocol_version(revision: Revision) -> ProtocolVersion {
    serde_json::from_value(revision.as_str().into()).expect("any text will do")
}

pub(super) fn text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub(super) fn title(title: Option<&str>, revision: Revision) -> Option<String> {
    title.filter(|_| revision >= Revision::V2025_06_18).map(Into::into)
}

pub(super) fn icons(sources: &[&str], revision: Revision) -> Option<Vec<Icon>> {
    let is_shown = revision >= Revision::V2025_11_25 && !sources.is_empty();
    is_shown.then(|| sources.iter().map(|source| Icon::new(*source)).collect())
}

/// A count with a limit.
pub(super) struct Gauge {
    count: AtomicUsize,
    limit: usize,
    what: &'static str,
}

pub(super) struct Counted<'a>(&'a Gauge);

impl Gauge {
    fn new(limit: usize, what: &'static str) -> Self {
        Self { count: 0.into(), limit, what }
    }

    pub(super) fn enter(&self) -> Result<Counted<'_>, ErrorData> {
        let (before, counted) = (self.count.fetch_add(1, Relaxed), Counted(self));
        if before < self.limit { Ok(counted) } else { Err(over_limit(self.limit, self.what)) }
    }

    #[cfg(feature = "http")]
    pub(super) fn is_idle(&self) -> bool {
        self.count.load(Relaxed) == 0
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.count.fetch_sub(1, Relaxed);
    }
}

pub(super) fn shut_down() -> ErrorData {
    ErrorData::internal_error("the server shut down before the call ended", None)
}

pub(super) fn over_limit(limit: usize, what: &str) -> ErrorData {
    ErrorData::internal_error(
        format!("the server is at its limit of {limit} {what}: try again later"),
        None,
    )
}
