//! How a handler ended, as the result or the error that the revision prescribes.

use std::time::Duration;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use rmcp::model::{ContentBlock, PromptMessage, ResourceContents};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Engine, entry::Entry, reporter::Reporter};
use crate::{
    asking::drivers::InputRequired,
    handler::{Data, Error, ErrorKind, Produced},
    manifest::{Carried, Handler, Outputs},
    schema::{Object, excerpt},
    telemetry::Observation,
    vocabulary::{APP_MIME, Revision},
    wire::{ErrorCode, ErrorData, JsonObject},
};

impl Entry {
    /// Hosts read an app's sandbox settings from the contents, not from the listing.
    fn with_own_meta(&self, mut contents: ResourceContents, read: &str) -> ResourceContents {
        if let ResourceContents::TextResourceContents { uri, meta, .. }
        | ResourceContents::BlobResourceContents { uri, meta, .. } = &mut contents
            && !self.meta.is_empty()
            && (uri == read || uri == self.handler.resource.uri.text)
        {
            let own = meta.take().into_iter().flat_map(|it| it.0);
            *meta = Some(self.meta.clone().into_iter().chain(own).collect::<Object>().into());
        }
        contents
    }
}

impl Engine {
    pub(super) fn tool_result(
        &self,
        (reporter, outputs): (Reporter<'_>, Option<&Outputs>),
        mut outcome: Result<Produced, Error>,
        revision: Revision,
        observation: &Observation,
    ) -> Result<JsonObject, ErrorData> {
        let own_meta = outcome.as_mut().ok().and_then(|it| it.meta.take());
        let error = match outcome.and_then(|it| tool_success(reporter.name, outputs, it, revision))
        {
            Ok(result) => return Ok(self.completed(result, own_meta.map(|it| *it), revision)),
            Err(error) => error,
        };
        if error.is_of_protocol()
            || error.refusal().is_some() && !revision.has_handshake()
            || error.kind() == ErrorKind::InvalidArguments
                && !revision.has_argument_errors_as_results()
        {
            return Err(reporter.rpc_error(&error, revision));
        }
        observation.end_as_tool_error();
        let content = vec![ContentBlock::text(reporter.public_text(&error))];
        let result = JsonObject::default().with("content", &content).with("isError", &true);
        Ok(self.completed(result, None, revision))
    }

    pub(super) fn prompt_result(
        &self,
        entry: &Entry,
        outcome: Result<Produced, Error>,
        revision: Revision,
    ) -> Result<JsonObject, ErrorData> {
        let mut produced = outcome.map_err(|it| entry.reporter().rpc_error(&it, revision))?;
        let own_meta = produced.meta.take().map(|it| *it);
        let messages = produced
            .into_messages()
            .map(|it| PromptMessage::new(it.speaker.role(), it.content.on(revision)));
        let result = JsonObject::sized(USUAL_BYTES)
            .with_some("description", Some(entry.handler.description).filter(|it| !it.is_empty()))
            .with("messages", &messages.collect::<Vec<_>>());
        Ok(self.completed(result, own_meta, revision))
    }

    pub(super) fn resource_result(
        &self,
        entry: &Entry,
        outcome: Result<Produced, Error>,
        uri: &str,
        revision: Revision,
    ) -> Result<JsonObject, ErrorData> {
        let produced = outcome.map_err(|error| match error.kind() {
            ErrorKind::NotFound if !error.is_of_protocol() => {
                resource_not_found(entry.reporter().public_text(&error), uri, revision)
            }
            _ => entry.reporter().rpc_error(&error, revision),
        })?;
        let options = &entry.handler.resource;
        let (own, caption) = match (produced.data, produced.text) {
            (bytes @ Some(Data::Bytes(_)), text) => (bytes, text),
            (data, text) => (text.map(Data::Text).or(data), None),
        };
        let own = own.and_then(|data| data_as_contents(data, uri, entry.handler));
        let caption =
            caption.map(|it| ResourceContents::text(it, uri).with_mime_type("text/plain"));
        let more = produced
            .messages
            .into_iter()
            .map(|it| content_as_contents(it.content.0, uri, entry.handler));
        let contents: Vec<_> = own
            .into_iter()
            .chain(caption)
            .chain(more)
            .map(|it| entry.with_own_meta(it, uri))
            .collect();
        if contents.is_empty() {
            return Err(resource_not_found("Resource not found".into(), uri, revision));
        }
        let ttl = produced.cache_for.unwrap_or(Duration::from_secs(options.cache_secs));
        let result = JsonObject::sized(USUAL_BYTES).with("contents", &contents);
        let (ttl, is_public) = if produced.has_asked {
            (Duration::ZERO, false)
        } else {
            (ttl, options.cache_public && !entry.is_private && self.server.layers.is_none())
        };
        let result = with_cache_hints(result, ttl, is_public, revision);
        Ok(self.completed(result, produced.meta.map(|it| *it), revision))
    }

    pub(super) fn input_required(&self, asks: &InputRequired) -> JsonObject {
        let result = JsonObject::sized(USUAL_BYTES).with_object("inputRequests", &asks.requests);
        self.typed(result.with("requestState", &asks.state), "input_required")
    }

    pub(super) fn task_created(&self, task: JsonObject) -> JsonObject {
        self.typed(task, "task")
    }

    /// Adds the `resultType` and the `_meta` of a finished result.
    pub(super) fn completed(
        &self,
        result: JsonObject,
        own_meta: Option<Object>,
        revision: Revision,
    ) -> JsonObject {
        match own_meta {
            own_meta if revision.has_handshake() => result.with_some("_meta", own_meta),
            None => self.typed(result, "complete"),
            Some(own_meta) => {
                let meta: Object = self.identity.clone().into_iter().chain(own_meta).collect();
                result.with("resultType", "complete").with("_meta", &meta)
            }
        }
    }

    fn typed(&self, result: JsonObject, result_type: &str) -> JsonObject {
        result.with("resultType", result_type).with_object("_meta", &self.written_identity)
    }
}

/// Most results fit in this, and so are written with one allocation.
const USUAL_BYTES: usize = 256;

fn tool_success(
    name: &str,
    outputs: Option<&Outputs>,
    mut produced: Produced,
    revision: Revision,
) -> Result<JsonObject, Error> {
    let mut structured = produced.structured.take().filter(|_| revision.has_structured_output());
    let mut is_wrapped =
        structured.as_ref().is_some_and(|it| revision.wraps_output() && !it.is_object());
    if let Some(outputs) = outputs
        && let Some(carried) = outputs.carried_on(revision)
        && let Some(data) = produced.data.take()
    {
        let text = data.into_json();
        let mut json: Value = serde_json::from_str(&text)?;
        outputs.shape.verify(&mut json).map_err(|problems| {
            tracing::error!(handler = name, %problems, "a tool's output does not fit its schema");
            Error::msg(format!("`{name}` ran, but its output does not fit its own schema"))
        })?;
        produced.data = Some(Data::Json(text));
        (structured, is_wrapped) = (Some(json.into()), carried == Carried::Wrapped);
    }
    let content: Vec<_> = produced.into_messages().map(|it| it.content.on(revision)).collect();
    let texts = || content.iter().filter_map(ContentBlock::as_text).map(|it| it.text.as_str());
    if structured.is_none()
        && let Some(text) = texts().next().filter(|it| revision.wraps_output() && is_bare_json(it))
    {
        (structured, is_wrapped) = (Some(Value::from(text).into()), true);
    }
    // Escapes lengthen text a little. Growing a large buffer would copy it.
    let bytes: usize = texts().map(str::len).sum();
    let result = JsonObject::sized(USUAL_BYTES + bytes + bytes / 4).with("content", &content);
    let result = match structured {
        Some(json) if is_wrapped => {
            result.with_object("structuredContent", &JsonObject::default().with("result", &json))
        }
        structured => result.with_some("structuredContent", structured),
    };
    Ok(result.with("isError", &false))
}

/// Gemini CLI would take such text for structured output, and fail the call since it is no object.
fn is_bare_json(text: &str) -> bool {
    let may_be = |it: char| it.is_ascii_digit() || r#"-"[tfn"#.contains(it);
    text.trim_ascii_start().starts_with(may_be) && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

pub(super) fn mime(handler: &Handler) -> Option<&'static str> {
    handler.resource.mime.or(handler.resource.uri.text.starts_with("ui://").then_some(APP_MIME))
}

fn data_as_contents(data: Data, uri: &str, handler: &Handler) -> Option<ResourceContents> {
    let (contents, usual_mime) = match data {
        Data::Bytes(bytes) => {
            (ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri), "application/octet-stream")
        }
        Data::Json(json) if json.starts_with(['{', '[']) => {
            (ResourceContents::text(json, uri), "application/json")
        }
        text => (ResourceContents::text(text.into_text()?, uri), "text/plain"),
    };
    Some(contents.with_mime_type(mime(handler).unwrap_or(usual_mime)))
}

fn content_as_contents(content: ContentBlock, uri: &str, handler: &Handler) -> ResourceContents {
    match content {
        ContentBlock::Resource(embedded) => embedded.resource,
        ContentBlock::Image(image) => {
            ResourceContents::blob(image.data, uri).with_mime_type(image.mime_type)
        }
        ContentBlock::Audio(audio) => {
            ResourceContents::blob(audio.data, uri).with_mime_type(audio.mime_type)
        }
        ContentBlock::ResourceLink(link) => {
            ResourceContents::text(link.uri, uri).with_mime_type("text/uri-list")
        }
        ContentBlock::Text(text) => ResourceContents::text(text.text, uri)
            .with_mime_type(mime(handler).unwrap_or("text/plain")),
        _ => unreachable!("`Content` makes no other kind"),
    }
}

/// Private unless the author says otherwise: a shared cache must not pass one caller's data on.
pub(super) fn with_cache_hints(
    result: JsonObject,
    ttl: Duration,
    is_public: bool,
    revision: Revision,
) -> JsonObject {
    if revision.has_handshake() {
        return result;
    }
    result
        .with("ttlMs", &u64::try_from(ttl.as_millis()).unwrap_or(u64::MAX))
        .with("cacheScope", if is_public { "public" } else { "private" })
}

pub(super) fn resource_not_found(message: String, uri: &str, revision: Revision) -> ErrorData {
    let code = if revision.has_handshake() {
        ErrorCode::RESOURCE_NOT_FOUND
    } else {
        ErrorCode::INVALID_PARAMS
    };
    let uri = if uri.len() > 2048 { excerpt(uri) } else { uri.to_owned() };
    ErrorData::new(code, message, Some(json!({ "uri": uri })))
}
