//! Which client a request comes from: that of the handshake, or the one in its `_meta`.

use std::{cell::RefCell, sync::Arc};

use serde_json::{Value, json, value::RawValue};

use crate::{
    handler::{Client, Origin},
    schema::Compact,
    vocabulary::{Negotiation, Revision},
    wire::{
        ErrorCode, ErrorData, Id, Members, invalid_params,
        meta::{CAPABILITIES, CLIENT_INFO, LOG_LEVEL, PROGRESS_TOKEN, VERSION},
    },
};

/// A client is remembered for as long as a session or a waiting handler lasts.
const LARGEST_DECLARATION: usize = 16 * 1024;

thread_local! {
    /// The last stateless declaration, as its exact text, and what came of it. Clients repeat it.
    /// Callers can share such a `Client`, since only a handshake lets one remember anything.
    static LAST_DECLARED: RefCell<Option<([String; 3], Arc<Client>)>> = const { RefCell::new(None) };
}

/// After a handshake, `_meta` has no say in what was negotiated.
pub(crate) fn origin(
    handshake: Option<&Arc<Client>>,
    meta: &Members<'_>,
) -> Result<Origin, ErrorData> {
    let mut origin = match handshake {
        Some(client) => Origin::new(client.clone()),
        None => {
            let origin = Origin::new(stateless_client(meta)?);
            Origin { log_level: meta.optional(LOG_LEVEL)?, ..origin }
        }
    };
    if let Some(token) = meta.raw(PROGRESS_TOKEN)? {
        let unreadable =
            || invalid_params("`progressToken` must be an integer, or a string of at most 1 KiB");
        origin.progress_token = Some(Id::read(token).ok_or_else(unreadable)?);
    }
    Ok(origin)
}

/// The client that sent these `initialize` params.
pub(crate) fn handshake_client(params: &Members<'_>) -> Result<Arc<Client>, ErrorData> {
    let revision = Revision::agree(&params.text("protocolVersion")?);
    client(revision, text(params, "capabilities")?, text(params, "clientInfo")?)
}

fn text<'a>(members: &Members<'a>, name: &str) -> Result<&'a str, ErrorData> {
    Ok(members.raw(name)?.map_or("null", RawValue::get))
}

fn stateless_client(meta: &Members<'_>) -> Result<Arc<Client>, ErrorData> {
    let declared = [text(meta, VERSION)?, text(meta, CAPABILITIES)?, text(meta, CLIENT_INFO)?];
    LAST_DECLARED.with_borrow_mut(|last| {
        if let Some((_, client)) = last.as_ref().filter(|it| it.0 == declared) {
            return Ok(client.clone());
        }
        let [version, capabilities, info] = declared;
        let client = client(stateless_revision(version, capabilities)?, capabilities, info)?;
        *last =
            (info.len() <= LARGEST_DECLARATION).then(|| (declared.map(Into::into), client.clone()));
        Ok(client)
    })
}

fn stateless_revision(version: &str, capabilities: &str) -> Result<Revision, ErrorData> {
    let date = serde_json::from_str::<String>(version);
    let problem = match date.map(|date| Revision::from_date(&date).ok_or(date)) {
        Ok(Ok(revision)) if revision.has_handshake() => {
            format!("revision {revision} begins with `initialize`")
        }
        Ok(Ok(revision)) if capabilities.starts_with('{') => return Ok(revision),
        Ok(Err(requested)) => return Err(unsupported_revision(&requested)),
        _ => format!(
            "send `initialize` first, or put {VERSION} and {CAPABILITIES} in the request's _meta"
        ),
    };
    Err(ErrorData::invalid_params(problem, None))
}

pub(crate) fn unsupported_revision(requested: &str) -> ErrorData {
    let data = json!({ "requested": requested, "supported": Revision::ALL.map(Revision::as_str) });
    let code = ErrorCode::UNSUPPORTED_PROTOCOL_VERSION;
    ErrorData::new(code, "Unsupported protocol version", Some(data))
}

fn client(revision: Revision, capabilities: &str, info: &str) -> Result<Arc<Client>, ErrorData> {
    if capabilities.len() > LARGEST_DECLARATION {
        let problem = format!("capabilities can take at most {LARGEST_DECLARATION} bytes");
        return Err(invalid_params(problem));
    }
    let Compact(capabilities) = serde_json::from_str(capabilities).map_err(invalid_params)?;
    // Only these two are kept: `clientInfo` can hold whole icons.
    let info: Members<'_> = serde_json::from_str(info).unwrap_or_default();
    let text =
        |name| info.text(name).ok().filter(|it| it.len() <= 1024).map_or(Value::Null, Value::from);
    let info = json!({ "name": text("name"), "version": text("version") });
    Ok(Client::new(Negotiation::new(revision, capabilities), info))
}
