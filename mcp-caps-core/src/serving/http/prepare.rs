//! Does to a body what the stdio transport does as it decodes, before rmcp reads it.

use std::sync::Arc;

use axum::{body::Bytes, http::Extensions};
use rmcp::model::ProgressToken;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    handler::{Client, Origin},
    manifest::Kind,
    serving::{
        engine::Engine,
        envelope::{Busy, LastDeclared, is_notification},
        identify,
        invoke::Input,
    },
    vocabulary::{Capability, Declaration},
};

/// The client of an `initialize`, read before rmcp's types could drop anything from it.
#[derive(Clone)]
pub(super) struct Declared(pub(super) Arc<Client>);

/// What was taken out of a call's body, ready for the engine.
#[derive(Clone)]
pub(super) struct Taken(pub(super) Origin, pub(super) Input);

/// All that rmcp needs of a call, to check its headers and to route what it sends.
#[derive(Serialize)]
struct Skeleton<'a> {
    jsonrpc: &'static str,
    id: rmcp::model::RequestId,
    method: &'static str,
    params: SkeletonParams<'a>,
}

#[derive(Serialize)]
struct SkeletonParams<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    #[serde(rename = "_meta")]
    meta: SkeletonMeta<'a>,
}

#[derive(Serialize)]
struct SkeletonMeta<'a> {
    #[serde(rename = "progressToken", skip_serializing_if = "Option::is_none")]
    progress_token: Option<&'a ProgressToken>,
    #[serde(flatten)]
    stateless: Option<Stateless>,
}

#[derive(Serialize)]
struct Stateless {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: &'static str,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Value,
}

pub(super) struct Preparer<'a> {
    pub(super) engine: &'a Engine,
    pub(super) last_declared: &'a LastDeclared,
    /// The client of the request's session.
    pub(super) handshake: Option<&'a Arc<Client>>,
}

impl Preparer<'_> {
    pub(super) fn prepare(&self, body: Bytes, extensions: &mut Extensions) -> Bytes {
        let prepared = self.skeleton(&body, extensions).or_else(|| self.tidied(&body, extensions));
        prepared.map_or(body, Bytes::from)
    }

    /// rmcp copies a body several times as it parses, so a call's arguments go around it.
    fn skeleton(&self, body: &[u8], extensions: &mut Extensions) -> Option<Vec<u8>> {
        let (busy, id, mut params) = Busy::read(str::from_utf8(body).ok()?)?;
        let may_start_task = match busy {
            Busy::CallTool => {
                let entry = self.engine.catalog.named(Kind::Tool, params.name.as_ref()?);
                entry.filter(|it| !it.mirrors_arguments())?.handler.uses(Capability::Tasks)
            }
            Busy::GetPrompt | Busy::ReadResource => false,
            Busy::ListTools => return None,
        };
        let origin = self.last_declared.origin(self.handshake, params.meta.take()).ok()?;
        let input = params.take_input();
        // rmcp refuses to send a task to a client that it has not seen declare them.
        let has_tasks =
            may_start_task && origin.negotiation().granted().contains(Capability::Tasks);
        let stateless = self.handshake.is_none().then(|| Stateless {
            version: origin.revision().as_str(),
            capabilities: match has_tasks {
                true => Declaration::of(&[Capability::Tasks]).to_json(),
                false => json!({}),
            },
        });
        let meta = SkeletonMeta { progress_token: origin.progress_token.as_ref(), stateless };
        let params = SkeletonParams { name: params.name, uri: params.uri, meta };
        let skeleton =
            serde_json::to_vec(&Skeleton { jsonrpc: "2.0", id, method: busy.method(), params });
        extensions.insert(Taken(origin, input));
        skeleton.ok()
    }

    fn tidied(&self, body: &[u8], extensions: &mut Extensions) -> Option<Vec<u8>> {
        let Ok(Value::Object(mut message)) = serde_json::from_slice(body) else { return None };
        let method = message.get("method")?.as_str()?.to_owned();
        if let Some(client) =
            self.handshake.filter(|_| method == "notifications/roots/list_changed")
        {
            client.forget_roots();
        }
        let may_be_absent = |key: &str| key == "params" || key == "id" && is_notification(&method);
        message.retain(|key, value| !(value.is_null() && may_be_absent(key)));
        if let Some(params) = message.get_mut("params") {
            if method == "initialize"
                && let Some(client) = identify::handshake_client(params)
            {
                extensions.insert(Declared(client));
            }
            identify::tidy(&method, params, self.handshake.is_some());
        }
        serde_json::to_vec(&message).ok()
    }
}
