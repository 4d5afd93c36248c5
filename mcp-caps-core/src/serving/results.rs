//! How a handler ended, as the result or the error that the revision prescribes.

use std::time::Duration;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData,
    model::{
        CacheScope, CallToolResult, ContentBlock, ErrorCode, GetPromptResult, MetaObject,
        PromptMessage, ReadResourceResult, ResourceContents, ResultType,
    },
};
use serde_json::{Value, json};

use super::{
    catalog::Entry,
    engine::{Engine, text},
};
use crate::{
    asking::Outcome,
    handler::{Data, Error, ErrorKind, Produced},
    manifest::{Handler, Outputs},
    schema::{Object, excerpt},
    vocabulary::{APP_MIME, Refusal, Revision},
};

impl Entry {
    /// The structured output that `revision` can carry.
    pub(super) fn outputs_on(&self, revision: Revision) -> Option<&Outputs> {
        let fits = |it: &&Outputs| {
            !revision.has_handshake() || revision >= Revision::V2025_06_18 && it.is_object()
        };
        self.outputs.as_ref().filter(fits)
    }

    /// The error for anything but a tool, which reports most failures as results.
    pub(super) fn rpc_error(&self, error: &Error, revision: Revision) -> ErrorData {
        let message = self.public_text(error);
        match (error.refusal(), error.kind()) {
            (Some(refusal), _) if !revision.has_handshake() => missing_capability(message, refusal),
            (_, ErrorKind::NotNegotiated) => ErrorData::invalid_request(message, None),
            (_, ErrorKind::InvalidArguments | ErrorKind::NotFound) => {
                ErrorData::invalid_params(message, None)
            }
            _ => ErrorData::internal_error(message, None),
        }
    }

    fn public_text(&self, error: &Error) -> String {
        if error.has_source() {
            tracing::warn!(handler = self.name, %error, "a handler failed");
        }
        error.public_text(&self.name, |source| {
            self.scope.manifest.exposed.iter().any(|is| is(source))
        })
    }

    pub(super) fn panicked(&self) -> ErrorData {
        ErrorData::internal_error(format!("`{}` failed", self.name), None)
    }
}

impl Engine {
    pub(super) fn tool_result(
        &self,
        entry: &Entry,
        outcome: Outcome,
        revision: Revision,
    ) -> Result<CallToolResult, ErrorData> {
        let mut result = match outcome
            .ok_or_else(|| entry.panicked())?
            .and_then(|it| tool_success(entry, it, revision))
        {
            Ok(result) => result,
            Err(error)
                if error.refusal().is_some() && !revision.has_handshake()
                    || error.kind() == ErrorKind::InvalidArguments
                        && revision < Revision::V2025_11_25 =>
            {
                return Err(entry.rpc_error(&error, revision));
            }
            Err(error) => {
                CallToolResult::error(vec![ContentBlock::text(entry.public_text(&error))])
            }
        };
        (result.result_type, result.meta) = match result.meta {
            None => (result_type(revision), None),
            own => self.envelope(own, revision),
        };
        Ok(result)
    }

    /// Adds the server's identity to a tool's result that still lacks it. The stdio transport does
    /// that as it writes instead, which spares each call a copy.
    pub(super) fn sign(&self, mut result: CallToolResult) -> CallToolResult {
        if is_unsigned(&result) {
            result.meta = Some(self.identity.clone());
        }
        result
    }

    pub(super) fn prompt_result(
        &self,
        entry: &Entry,
        outcome: Outcome,
        revision: Revision,
    ) -> Result<GetPromptResult, ErrorData> {
        let mut produced = outcome
            .ok_or_else(|| entry.panicked())?
            .map_err(|it| entry.rpc_error(&it, revision))?;
        let meta = own_meta(produced.meta.take());
        let messages = produced
            .into_messages()
            .map(|it| PromptMessage::new(it.speaker.role(), it.content.on(revision)));
        let mut result = GetPromptResult::new(messages.collect());
        result.description = text(entry.handler.description);
        (result.result_type, result.meta) = self.envelope(meta, revision);
        Ok(result)
    }

    pub(super) fn resource_result(
        &self,
        entry: &Entry,
        outcome: Outcome,
        uri: &str,
        revision: Revision,
    ) -> Result<ReadResourceResult, ErrorData> {
        let produced =
            outcome.ok_or_else(|| entry.panicked())?.map_err(|error| match error.kind() {
                ErrorKind::NotFound => resource_not_found(entry.public_text(&error), uri, revision),
                _ => entry.rpc_error(&error, revision),
            })?;
        let options = &entry.handler.resource;
        let own = produced.data.and_then(|data| data_as_contents(data, uri, entry));
        let more = produced
            .messages
            .into_iter()
            .map(|it| content_as_contents(it.content.0, uri, entry.handler));
        let mut result = ReadResourceResult::new(own.into_iter().chain(more).collect());
        if result.contents.is_empty() {
            return Err(resource_not_found("Resource not found".into(), uri, revision));
        }
        let ttl = produced.cache_for.unwrap_or(Duration::from_secs(options.cache_secs));
        (result.ttl_ms, result.cache_scope) = cache_hints(ttl, options.cache_public, revision);
        (result.result_type, result.meta) = self.envelope(own_meta(produced.meta), revision);
        Ok(result)
    }

    /// The `resultType` and `_meta` of a finished result.
    pub(super) fn envelope(
        &self,
        own: Option<MetaObject>,
        revision: Revision,
    ) -> (Option<ResultType>, Option<MetaObject>) {
        if revision.has_handshake() {
            return (None, own);
        }
        let mut meta = self.identity.clone();
        meta.0.extend(own.into_iter().flat_map(|it| it.0));
        (result_type(revision), Some(meta))
    }
}

pub(super) fn is_unsigned(result: &CallToolResult) -> bool {
    result.result_type.is_some() && result.meta.is_none()
}

fn result_type(revision: Revision) -> Option<ResultType> {
    (!revision.has_handshake()).then_some(ResultType::COMPLETE)
}

fn own_meta(meta: Option<Box<Object>>) -> Option<MetaObject> {
    meta.map(|it| (*it).into())
}

fn tool_success(
    entry: &Entry,
    mut produced: Produced,
    revision: Revision,
) -> Result<CallToolResult, Error> {
    let mut result = CallToolResult::success(Vec::with_capacity(1));
    result.meta = own_meta(produced.meta.take());
    if let Some(outputs) = entry.outputs_on(revision)
        && let Some(data) = produced.data.take()
    {
        let text = data.into_json();
        let mut json: Value = serde_json::from_str(&text)?;
        outputs.shape.verify(&mut json).map_err(|problems| {
            tracing::error!(handler = entry.name, %problems, "a tool's output does not fit its schema");
            Error::msg(format!("`{}` ran, but its output does not fit its own schema", entry.name))
        })?;
        result.content.push(ContentBlock::text(json.as_str().map_or(text, Into::into)));
        result.structured_content = Some(json);
    }
    result.content.extend(produced.into_messages().map(|it| it.content.on(revision)));
    Ok(result)
}

pub(super) fn mime(handler: &Handler) -> Option<&'static str> {
    handler.resource.mime.or(handler.resource.uri.text.starts_with("ui://").then_some(APP_MIME))
}

fn data_as_contents(data: Data, uri: &str, entry: &Entry) -> Option<ResourceContents> {
    let (contents, usual_mime) = match data {
        Data::Bytes(bytes) => {
            (ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri), "application/octet-stream")
        }
        Data::Json(json) if json.starts_with(['{', '[']) => {
            (ResourceContents::text(json, uri), "application/json")
        }
        text => (ResourceContents::text(text.into_text()?, uri), "text/plain"),
    };
    let contents = contents.with_mime_type(mime(entry.handler).unwrap_or(usual_mime));
    // Hosts read an app's sandbox settings from the contents, not from the listing.
    Some(if entry.meta.is_empty() {
        contents
    } else {
        contents.with_meta(entry.meta.clone().into())
    })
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
pub(super) fn cache_hints(
    ttl: Duration,
    is_public: bool,
    revision: Revision,
) -> (Option<u64>, Option<CacheScope>) {
    let scope = if is_public { CacheScope::Public } else { CacheScope::Private };
    (!revision.has_handshake())
        .then_some((ttl.as_millis().try_into().unwrap_or(u64::MAX), scope))
        .unzip()
}

pub(super) fn missing_capability(message: String, refusal: &Refusal) -> ErrorData {
    let data = json!({ "requiredCapabilities": refusal.required_capabilities() });
    ErrorData::new(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, message, Some(data))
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
