//! All that a server's connections share.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::{Server, catalog::Catalog, in_flight::InFlight, run_time_tools::Family};
use crate::{
    Limits,
    asking::drivers::{KEY_VARIABLE, Replayer, Sealer, Suspended, WaitingRoom},
    handler::{Hub, check_own},
    manifest::{Implications, Kind, SetupError},
    middleware::Next,
    quota::Quota,
    rmcp_bridge::MountedTools,
    schema::Object,
    shutdown::Shutdown,
    tasks::TaskTable,
    vocabulary::{Feature, Revision},
    wire::{JsonObject, meta},
};

/// How long a background job has to notice that it was cancelled.
const JOB_GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    pub(crate) server: Server,
    pub(crate) catalog: Arc<Catalog>,
    pub(super) mounted: MountedTools,
    pub(super) layers: OnceLock<Next>,
    pub(super) families: Vec<Family>,
    pub(crate) hub: Arc<Hub>,
    pub(crate) shutdown: Shutdown,
    pub(super) in_flight: Arc<InFlight>,
    pub(super) room: Arc<WaitingRoom>,
    pub(super) suspended: Arc<Suspended>,
    pub(super) replayer: Replayer,
    pub(crate) tasks: Arc<TaskTable>,
    pub(super) calls: Arc<Quota>,
    pub(crate) held: Arc<Quota>,
    pub(super) streams: Arc<Quota>,
    /// The `_meta` of each result on 2026-07-28.
    pub(super) identity: Object,
    /// The same, written.
    pub(super) written_identity: JsonObject,
    advertised: [OnceLock<Value>; Revision::ALL.len()],
}

impl Engine {
    pub(crate) fn new(server: Server) -> Result<Arc<Self>, SetupError> {
        let catalog = Arc::new(Catalog::new(&server.manifest)?);
        let mounted = MountedTools::of(&server.manifest);
        mounted.reject_twins(|name| catalog.named(Kind::Tool, name).is_some())?;

        for entry in &catalog.entries {
            let roles = entry.handler.parameters.iter().map(|it| it.role);
            let checked =
                entry.has_own.then(|| check_own(roles, &entry.section.states(&*server.state)));
            checked.transpose().map_err(|problem| {
                SetupError(format!("{} `{}`: {problem}", entry.handler.kind, entry.name))
            })?;
        }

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
        let (limits, shutdown) = (&server.limits, Shutdown::default());
        let room = WaitingRoom::new(limits.clone(), shutdown.clone());
        let calls = Quota::new(limits.calls_in_flight, "calls in flight");
        let info = json!({ "name": server.manifest.name, "version": server.manifest.version });
        let identity = Object::from_iter([(meta::SERVER_INFO.into(), info)]);
        Ok(Arc::new(Self {
            hub: Arc::new(Hub::new(switches, Implications::of(&server.manifest.scope_records()))),
            in_flight: InFlight::new(shutdown.work.clone()),
            suspended: Suspended::new(room.clone()),
            replayer: Replayer(sealer),
            tasks: TaskTable::new(limits.clone(), shutdown.clone(), calls.clone()),
            calls,
            held: Quota::new(limits.held_bytes, "bytes held for calls"),
            streams: Quota::new(limits.subscriptions, "subscription streams"),
            written_identity: JsonObject::of(&identity),
            advertised: Default::default(),
            layers: OnceLock::new(),
            families: catalog.entries.iter().filter_map(Family::of).collect(),
            identity,
            server,
            catalog,
            mounted,
            shutdown,
            room,
        }))
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.server.limits
    }

    pub(super) fn advertised(&self, revision: Revision) -> &Value {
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
            advertised
        })
    }

    /// Whether the newest revision advertises what is at `path`, such as `tools.listChanged`.
    pub(super) fn offers(&self, path: &str) -> bool {
        let advertised = self.advertised(Revision::V2026_07_28);
        !path.split('.').fold(advertised, |parent, key| &parent[key]).is_null()
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.offers(feature.name())
    }

    /// Each scope of `caller` that some handler takes.
    #[cfg(feature = "http")]
    pub(crate) fn clearance_of(
        &self,
        caller: &crate::handler::Caller,
    ) -> crate::handler::Clearance {
        let scopes = self.catalog.scopes.iter().copied();
        crate::handler::Clearance::default().with_held(scopes, Some(caller), &self.hub.implications)
    }

    /// The name and the input schema of every tool.
    #[cfg(feature = "http")]
    pub(crate) fn tool_schemas(&self) -> impl Iterator<Item = (&str, &Object)> {
        let own = self.catalog.of_kind(Kind::Tool).map(|it| (&*it.name, &*it.inputs.schema));
        own.chain(self.mounted.input_schemas())
    }

    /// Fails the open questions, and gives the work under way its grace. What is left after that
    /// is answered with an error, and cancelled. Gives the time by which clients must have read all.
    pub(crate) async fn shut_down(&self) -> Instant {
        let Shutdown { closing, over, work, jobs } = &self.shutdown;
        closing.cancel();
        let ended = async |tracker: &TaskTracker, patience| {
            tracker.close();
            tokio::time::timeout(patience, tracker.wait()).await.is_ok()
        };
        let grace = self.limits().shutdown_grace;
        let grace_ends = tokio::time::sleep(grace).deadline();
        if !tokio::join!(ended(work, grace), ended(jobs, grace.min(JOB_GRACE))).0 {
            tracing::warn!("shutting down with work unfinished");
            self.in_flight.give_up();
        }
        over.cancel();
        grace_ends.max(Instant::now() + Duration::from_secs(2))
    }
}
