//! Reading a request's `_meta`, and tidying what rmcp's types would choke on.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{ErrorCode, ProgressToken, RequestMetaObject},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    handler::{Client, Level, Origin},
    vocabulary::{Negotiation, Revision},
};

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const INFO: &str = "io.modelcontextprotocol/clientInfo";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

/// The client of a request that has had no handshake, from the fields of its `_meta`.
pub(super) fn stateless_client(
    version: &Value,
    capabilities: Value,
    info: Value,
) -> Result<Arc<Client>, ErrorData> {
    let revision = version.as_str().map(|date| Revision::from_date(date).ok_or(date));
    match revision {
        Some(Ok(revision)) if revision.has_handshake() => Err(ErrorData::invalid_params(
            format!("revision {revision} begins with `initialize`"),
            None,
        )),
        Some(Ok(revision)) if capabilities.is_object() => {
            Ok(Client::new(Negotiation::new(revision, capabilities), info))
        }
        Some(Err(requested)) => {
            let data =
                json!({ "requested": requested, "supported": Revision::ALL.map(Revision::as_str) });
            Err(ErrorData::new(
                ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
                "Unsupported protocol version",
                Some(data),
            ))
        }
        _ => Err(ErrorData::invalid_params(
            format!(
                "send `initialize` first, or put {VERSION} and {CAPABILITIES} in the request's _meta"
            ),
            None,
        )),
    }
}

pub(super) fn log_level(level: &Value) -> Result<Option<Level>, ErrorData> {
    Option::deserialize(level)
        .map_err(|error| ErrorData::invalid_params(format!("{LOG_LEVEL}: {error}"), None))
}

/// After a handshake, `_meta` has no say in what was negotiated. Without one, `declared` reads the
/// client and its log level from there.
pub(super) fn origin_of(
    handshake: Option<Arc<Client>>,
    progress_token: Option<ProgressToken>,
    declared: impl FnOnce() -> Result<(Arc<Client>, Option<Level>), ErrorData>,
) -> Result<Origin, ErrorData> {
    let (client, log_level) = match handshake {
        Some(client) => (client, None),
        None => declared()?,
    };
    Ok(Origin { log_level, progress_token, ..Origin::new(client) })
}

/// For a `_meta` that rmcp has parsed.
pub(super) fn origin(
    handshake: Option<Arc<Client>>,
    meta: &RequestMetaObject,
) -> Result<Origin, ErrorData> {
    let field = |key| meta.get(key).unwrap_or(&Value::Null);
    origin_of(handshake, meta.get_progress_token(), || {
        let client =
            stateless_client(field(VERSION), field(CAPABILITIES).clone(), field(INFO).clone())?;
        Ok((client, log_level(field(LOG_LEVEL))?))
    })
}

/// The client that sent these `initialize` params.
pub(super) fn handshake_client(params: &Value) -> Option<Arc<Client>> {
    let revision = Revision::agree(params["protocolVersion"].as_str()?);
    Some(Client::new(
        Negotiation::new(revision, params["capabilities"].clone()),
        params["clientInfo"].clone(),
    ))
}

/// Rewrites params as clients really send them into the form that rmcp can read.
pub(super) fn tidy(method: &str, params: &mut Value, has_handshake: bool) {
    let Value::Object(fields) = params else { return };
    fields.retain(|_, value| !value.is_null());
    if method == "initialize" && fields.contains_key("protocolVersion") {
        tidy_capabilities(fields.entry("capabilities").or_insert(json!({})));
        let info = fields.entry("clientInfo").or_insert(json!({}));
        let text = |key| info[key].as_str().unwrap_or_default().to_owned();
        *info = json!({ "name": text("name"), "version": text("version") });
    }
    let Some(Value::Object(meta)) = fields.get_mut("_meta") else { return };
    if has_handshake && method != "server/discover" {
        meta.retain(|key, _| ![VERSION, CAPABILITIES, INFO, LOG_LEVEL].contains(&key.as_str()));
    } else if let Some(capabilities) = meta.get_mut(CAPABILITIES).filter(|it| it.is_object()) {
        tidy_capabilities(capabilities);
    }
}

/// rmcp fails a whole request over a boolean where an object belongs.
fn tidy_capabilities(capabilities: &mut Value) {
    fn keep_objects(parent: &mut Value) {
        if !parent.is_object() {
            *parent = json!({});
        }
        let Value::Object(members) = parent else { return };
        members.retain(|name, value| {
            if name == "listChanged" {
                return value.is_boolean();
            }
            if *value == true {
                *value = json!({});
            }
            value.is_object()
        });
    }
    // Once its members are gone, an `elicitation` that declared no mode would read as forms.
    let declaration = crate::vocabulary::Declaration::from_json(capabilities);
    let modes = declaration.to_json().get("elicitation").cloned();
    keep_objects(capabilities);
    let Value::Object(sections) = capabilities else { return };
    sections.values_mut().for_each(keep_objects);
    sections.shift_remove("elicitation");
    sections.extend(modes.map(|modes| ("elicitation".into(), modes)));
}
