//! The methods by which a client and the server get to know each other.

use std::sync::{Arc, OnceLock};

use rmcp::model::Implementation;

use super::{
    Connection, Engine,
    connection::Handshake,
    identify, listen,
    listing::{icons, text, title},
    request::{Request, Served},
    results::with_cache_hints,
};
use crate::{
    Lock,
    handler::Client,
    vocabulary::{Feature, Revision},
    wire::{ErrorData, JsonObject, Params, meta, not_served},
};

/// An `initialize` that asks for no revision, but names one in its `_meta`, is a stateless request.
pub(crate) fn is_handshake(method: &str, params: &Params<'_>) -> bool {
    method == "initialize"
        && (params.members.has("protocolVersion") || !params.meta.has(meta::VERSION))
}

pub(super) fn shake_hands(connection: &Connection, params: &Params<'_>) -> Result<(), ErrorData> {
    identify::handshake_client(&params.members).map(|client| connection.greet(client))
}

impl Connection {
    pub(crate) fn greet(&self, client: Arc<Client>) {
        let listener = || listen::listener_for_handshake(&self.engine);
        self.handshake.get_or_init(|| Handshake {
            listener: listener(),
            client,
            forwarding: OnceLock::new(),
        });
    }
}

/// Only the first handshake counts, so a later one is told what that agreed.
pub(super) fn initialize(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, revision) = (request.engine, request.origin.revision());
    let result = engine.introduction(revision).with("protocolVersion", revision.as_str());
    Ok(Served::Now(result.with("serverInfo", &engine.server_info(revision))))
}

pub(super) fn discover(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, revision) = (request.engine, Revision::V2026_07_28);
    let result = engine
        .introduction(revision)
        .with("resultType", "complete")
        .with("supportedVersions", &Revision::ALL.map(Revision::as_str))
        .with_object(
            "_meta",
            &JsonObject::default().with(meta::SERVER_INFO, &engine.server_info(revision)),
        );
    Ok(Served::Now(with_cache_hints(
        result,
        engine.server.discovery_ttl,
        engine.server.has_public_lists,
        revision,
    )))
}

pub(super) fn ping(_: Request<'_>) -> Result<Served, ErrorData> {
    Ok(Served::Now(JsonObject::default()))
}

pub(super) fn set_log_level(request: Request<'_>) -> Result<Served, ErrorData> {
    request.engine.has(Feature::Logging).ok_or_else(|| not_served("logging"))?;
    let level = request.params.members.required("level")?;
    *request.origin.client.log_level.locked() = Some(level);
    Ok(Served::Now(JsonObject::default()))
}

impl Engine {
    fn introduction(&self, revision: Revision) -> JsonObject {
        JsonObject::default()
            .with("capabilities", self.advertised(revision))
            .with_some("instructions", text(self.server.manifest.instructions))
    }

    fn server_info(&self, revision: Revision) -> Implementation {
        let manifest = &self.server.manifest;
        let mut info = Implementation::new(manifest.name, manifest.version);
        (info.title, info.icons) =
            (title(manifest.title, revision), icons(manifest.icons, revision));
        if revision.has_icons() {
            (info.description, info.website_url) =
                (manifest.description.map(Into::into), manifest.website.map(Into::into));
        }
        info
    }
}
