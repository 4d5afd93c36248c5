//! A result that is `Serialize`. Bytes, errors and rmcp's own results are too, and a trait cannot
//! tell them from other data, so they are known by the id of their schema.

use std::{any::Any, borrow::Cow};

use rmcp::model::{
    CallToolResult, ContentBlock, GetPromptResult, MetaObject, PromptMessage, ReadResourceResult,
    ResourceContents, Role,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Content, Data, Error, Message, Produced, Result, Speaker};

/// The id of a type's schema, such as `Option<[u8]>`.
pub(super) type SchemaId = fn() -> Cow<'static, str>;

/// Text and bytes are moved, since they can be large.
pub(super) fn take_plain(value: &mut dyn Any) -> Option<Data> {
    if let Some(text) = value.downcast_mut() {
        return Some(Data::Text(std::mem::take(text)));
    }
    if let Some(bytes) = value.downcast_mut::<Option<Vec<u8>>>() {
        return bytes.take().map(Data::Bytes);
    }
    if let Some(bytes) = value.downcast_mut::<&[u8]>() {
        return Some(Data::Bytes(bytes.to_vec()));
    }
    value.downcast_mut().map(|bytes| Data::Bytes(std::mem::take(bytes)))
}

pub(super) fn from_json(
    json: serde_json::Result<String>,
    check_numbers: &dyn Fn() -> serde_json::Result<()>,
    id: SchemaId,
) -> Result<Produced> {
    let json = json?;
    if json.contains("null") {
        check_numbers().map_err(|number| {
            Error::msg(format!("the result holds {number}, which JSON cannot carry"))
        })?;
    }
    let id = if json.starts_with(['[', '{']) { id() } else { Cow::default() };
    let id = without_options(&id);
    if id == "[uint8]" || id.starts_with('[') && id.ends_with("; uint8]") {
        return Ok(Data::Bytes(serde_json::from_str(&json)?).into());
    }
    if let Some(read) = rmcp_reader(id) {
        return read(&json);
    }
    // A `Result` inside a `Result`, a `Box` or a `Reply` serialises like any enum.
    if !json.starts_with(r#"{"Err":"#) || !id.starts_with("Result<") {
        return Ok(Data::Json(json).into());
    }
    match serde_json::from_str::<Value>(&json)?["Err"].as_str() {
        Some(message) => Err(Error::msg(message)),
        None => Err(std::io::Error::other(json).into()),
    }
}

/// Whether the type is one of rmcp's results, which is no structured output.
pub(super) fn is_content(id: SchemaId) -> bool {
    rmcp_reader(without_options(&id())).is_some()
}

fn without_options(id: &str) -> &str {
    id.strip_prefix("Option<").and_then(|it| it.strip_suffix('>')).map_or(id, without_options)
}

fn rmcp_reader(id: &str) -> Option<fn(&str) -> Result<Produced>> {
    let item = id.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    Some(match item.unwrap_or(id).strip_prefix("rmcp::model::")?.rsplit("::").next()? {
        "CallToolResult" if item.is_none() => |json| from_tool_result(serde_json::from_str(json)?),
        "GetPromptResult" if item.is_none() => |json| {
            let GetPromptResult { messages, meta, .. } = serde_json::from_str(json)?;
            Ok(with_meta(messages.into_iter().map(message).collect(), meta))
        },
        "ReadResourceResult" if item.is_none() => |json| {
            let ReadResourceResult { contents, meta, .. } = serde_json::from_str(json)?;
            Ok(with_meta(contents.into_iter().map(embedded).collect(), meta))
        },
        "ContentBlock" => |json| one_or_many(json, block),
        "PromptMessage" => |json| one_or_many(json, message),
        "ResourceContents" => |json| one_or_many(json, embedded),
        "InputRequiredResult" | "CreateTaskResult" => |_| {
            Err(Error::msg("a handler asks, and starts a task, through a guard and not its result"))
        },
        _ => return None,
    })
}

pub(crate) fn from_tool_result(result: CallToolResult) -> Result<Produced> {
    if result.is_error == Some(true) {
        let texts: Vec<_> =
            result.content.iter().filter_map(|it| Some(&*it.as_text()?.text)).collect();
        return Err(Error::msg(texts.join("\n")));
    }
    let produced = with_meta(result.content.into_iter().map(block).collect(), result.meta);
    Ok(Produced { structured: result.structured_content.map(Box::new), ..produced })
}

fn one_or_many<T: DeserializeOwned>(json: &str, each: fn(T) -> Message) -> Result<Produced> {
    let list = if json.starts_with('[') { json.into() } else { format!("[{json}]") };
    Ok(serde_json::from_str::<Vec<T>>(&list)?.into_iter().map(each).collect())
}

fn with_meta(produced: Produced, meta: Option<MetaObject>) -> Produced {
    Produced { meta: meta.map(|it| Box::new(it.0)), ..produced }
}

fn block(block: ContentBlock) -> Message {
    Message::user(Content(block))
}

fn embedded(contents: ResourceContents) -> Message {
    block(ContentBlock::resource(contents))
}

fn message(message: PromptMessage) -> Message {
    let speaker = if message.role == Role::User { Speaker::User } else { Speaker::Assistant };
    Message { speaker, content: Content(message.content) }
}
