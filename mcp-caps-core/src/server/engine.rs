//! All that a server's connections share.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::{Server, catalog::Catalog, family::Family, in_flight::InFlight};
use crate::{
    Limits,
    asking::drivers::{Replayer, Suspended, WaitingRoom},
    handler::{Hub, check_own},
    manifest::{Icon, Implications, Kind, SetupError},
    middleware::Next,
    quota::Quota,
    rmcp_bridge::MountedTools,
    schema::Object,
    seal::{KEY_VARIABLE, Sealer},
    shutdown::Shutdown,
    tasks::TaskTable,
    vocabulary::{Feature, Revision},
    wire::{JsonObject, meta},
};

#[cfg(feature = "redis")]
use crate::{cluster::Link, handler::Broadcast, tasks::SharedTasks};

/// How long a background job has to notice that it was cancelled.
const JOB_GRACE: Duration = Duration::from_secs(1);
/// How long replies have to go out, once there is no more work to wait for.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub(crate) struct Engine {
    pub(crate) server: Server,
    pub(crate) catalog: Arc<Catalog>,
    pub(super) mounted: MountedTools,
    pub(super) layers: OnceLock<Next>,
    #[cfg(feature = "skills")]
    pub(super) skills: super::skill_index::SkillIndex,
    pub(super) families: Vec<Family>,
    pub(crate) hub: Arc<Hub>,
    pub(crate) shutdown: Shutdown,
    pub(super) in_flight: Arc<InFlight>,
    pub(super) room: Arc<WaitingRoom>,
    pub(super) suspended: Arc<Suspended>,
    pub(super) replayer: Replayer,
    pub(crate) tasks: Arc<TaskTable>,
    #[cfg(feature = "redis")]
    pub(crate) shared_tasks: Option<Arc<SharedTasks>>,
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
    /// One that keeps everything in this process.
    pub(crate) fn new(server: Server) -> Result<Arc<Self>, SetupError> {
        Self::sharing(server, None)
    }

    /// With the URL of a Redis, it is a replica.
    pub(crate) fn sharing(
        server: Server,
        redis_url: Option<&str>,
    ) -> Result<Arc<Self>, SetupError> {
        let catalog = Arc::new(Catalog::new(&server.manifest)?);
        Icon::check_all(server.manifest.icons).map_err(SetupError)?;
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
        let is_replica = redis_url.is_some();
        if is_replica && !cfg!(feature = "redis") {
            return Err(SetupError("a Redis URL is set, but this server was built without the `redis` feature of mcp-caps".into()));
        }
        if is_replica && secrets.is_none() {
            return Err(SetupError(format!(
                "what goes into Redis is sealed, so every replica needs the same {KEY_VARIABLE}: make one with `openssl rand -hex 32`"
            )));
        }
        let sealer = Sealer::new(secrets.as_deref().filter(|_| replays || is_replica))
            .map_err(SetupError)?;
        #[cfg(feature = "redis")]
        let link = redis_url
            .map(|url| {
                Link::new(url, server.manifest.name, sealer.clone(), server.limits.replica_lease)
            })
            .transpose()
            .map_err(SetupError)?;
        let label = cfg_select! {
            feature = "redis" => link.as_ref().map_or_default(|it| format!("{}.", it.id)),
            _ => String::new(),
        };

        let switches = catalog
            .entries
            .iter()
            .map(|it| (it.handler.kind, it.name.clone(), !it.handler.disabled));
        let (limits, shutdown) = (&server.limits, Shutdown::new(is_replica));
        let room = WaitingRoom::new(limits.clone(), shutdown.clone());
        let calls = Quota::new(limits.calls_in_flight, "calls in flight");
        let info = json!({ "name": server.manifest.name, "version": server.manifest.version });
        let identity = Object::from_iter([(meta::SERVER_INFO.into(), info)]);
        let tasks = TaskTable::new(limits.clone(), shutdown.clone(), calls.clone(), is_replica);
        let hub = Hub::new(switches, Implications::of(&server.manifest.scope_records()));
        #[cfg(feature = "redis")]
        let hub = hub.broadcasting(link.clone().map(Broadcast::new));
        Ok(Arc::new(Self {
            hub: hub.into(),
            in_flight: InFlight::new(shutdown.work.clone(), label.clone()),
            suspended: Suspended::new(room.clone(), label),
            replayer: Replayer(sealer),
            #[cfg(feature = "redis")]
            shared_tasks: link.map(|it| SharedTasks::new(it, tasks.clone())),
            tasks,
            calls,
            held: Quota::new(limits.held_bytes, "bytes held for calls"),
            streams: Quota::new(limits.subscriptions, "subscription streams"),
            written_identity: JsonObject::of(&identity),
            advertised: Default::default(),
            layers: OnceLock::new(),
            #[cfg(feature = "skills")]
            skills: super::skill_index::SkillIndex::among(&catalog.entries),
            families: catalog.entries.iter().filter_map(Family::of).collect(),
            identity,
            server,
            catalog,
            mounted,
            shutdown,
            room,
        }))
    }

    pub(crate) fn is_replica(&self) -> bool {
        cfg_select! {
            feature = "redis" => self.shared_tasks.is_some(),
            _ => false,
        }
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

    /// Fails the open questions, unless it is a replica, and gives the work under way its grace. What is left after that
    /// is answered with an error, and cancelled. Gives the time by which clients must have read all.
    pub(crate) async fn shut_down(&self) -> Instant {
        self.shut_down_within(self.limits().shutdown_grace).await
    }

    pub(crate) async fn shut_down_within(&self, grace: Duration) -> Instant {
        let Shutdown { closing, over, work, jobs, .. } = &self.shutdown;
        closing.cancel();
        let ended = async |tracker: &TaskTracker, patience| {
            tracker.close();
            tokio::time::timeout(patience, tracker.wait()).await.is_ok()
        };
        let grace_ends = tokio::time::sleep(grace).deadline();
        if !tokio::join!(ended(work, grace), ended(jobs, grace.min(JOB_GRACE))).0 {
            tracing::warn!("shutting down with work unfinished");
            self.in_flight.give_up();
        }
        over.cancel();
        #[cfg(feature = "redis")]
        if let Some(tasks) = &self.shared_tasks {
            let broadcast = self.hub.broadcast();
            let owed = async {
                tokio::join!(
                    tasks.settled(),
                    broadcast.send(),
                    ended(&self.shutdown.relays, LAST_WORDS)
                )
            };
            drop(tokio::time::timeout(LAST_WORDS, owed).await);
            broadcast.link.leave().await;
            self.shutdown.left.cancel();
        }
        grace_ends.max(Instant::now() + LAST_WORDS)
    }
}
