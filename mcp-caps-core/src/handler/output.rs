//! Whatever a handler returns, as one type.

use std::{any::Any, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use super::{Content, Error, Message, Result, finite::Finite};
use crate::{schema::Object, wire::json_text};

#[doc(hidden)]
#[derive(Default)]
pub struct Produced {
    pub(crate) data: Option<Data>,
    pub(crate) messages: Vec<Message>,
    pub(crate) meta: Option<Box<Object>>,
    pub(crate) cache_for: Option<Duration>,
}

pub(crate) enum Data {
    Text(String),
    Bytes(Vec<u8>),
    /// As text, in which an `f32` keeps its own digits.
    Json(String),
}

impl Data {
    /// `None` for `()` and for `None`, which say nothing.
    pub(crate) fn into_text(self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text),
            Self::Json(json) if json == "null" => None,
            Self::Json(json) if json.starts_with('"') => serde_json::from_str(&json).ok(),
            data => Some(data.into_json()),
        }
    }

    pub(crate) fn into_json(self) -> String {
        match self {
            Self::Text(text) => json_text(&text),
            Self::Bytes(bytes) => json_text(&bytes),
            Self::Json(json) => json,
        }
    }
}

impl Produced {
    /// Everything as messages, data first.
    pub(crate) fn into_messages(self) -> impl Iterator<Item = Message> {
        self.data.and_then(Data::into_text).map(Message::user).into_iter().chain(self.messages)
    }
}

/// A type that a handler can return. The marker `M` is inferred.
#[diagnostic::on_unimplemented(
    message = "a handler cannot return `{Self}`",
    label = "not a result that a client can be sent",
    note = "return `String`, `()`, a number, `Content`, `Message`, a `Vec` of those, or a type that derives `Serialize` and `JsonSchema`"
)]
pub trait Output<M>: Sized + Send + 'static {
    #[doc(hidden)]
    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    #[doc(hidden)]
    fn produce(self) -> Result<Produced>;
}

#[doc(hidden)]
pub struct AsData;
#[doc(hidden)]
pub struct AsContent;
#[doc(hidden)]
pub struct AsReply<M>(M);

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + Send + 'static> Output<AsData> for T {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<T>())
    }

    fn produce(mut self) -> Result<Produced> {
        let data = match take_plain(&mut self) {
            Some(plain) => plain,
            None => {
                from_json(serde_json::to_string(&self), &|| self.serialize(Finite), T::schema_name)?
            }
        };
        Ok(Produced { data: Some(data), ..Produced::default() })
    }
}

/// Text and bytes are moved, since they can be large.
fn take_plain(value: &mut dyn Any) -> Option<Data> {
    if let Some(text) = value.downcast_mut() {
        return Some(Data::Text(std::mem::take(text)));
    }
    value.downcast_mut().map(|bytes| Data::Bytes(std::mem::take(bytes)))
}

fn from_json(
    json: serde_json::Result<String>,
    check_numbers: &dyn Fn() -> serde_json::Result<()>,
    type_name: fn() -> std::borrow::Cow<'static, str>,
) -> Result<Data> {
    let json = json?;
    if json.contains("null") {
        check_numbers().map_err(|number| {
            Error::msg(format!("the result holds {number}, which JSON cannot carry"))
        })?;
    }
    // A `Result` inside a `Result`, a `Box` or a `Reply` serialises like any enum.
    if !json.starts_with(r#"{"Err":"#) || !type_name().contains("Result_of_") {
        return Ok(Data::Json(json));
    }
    match serde_json::from_str::<Value>(&json)?["Err"].as_str() {
        Some(message) => Err(Error::msg(message)),
        None => Err(std::io::Error::other(json).into()),
    }
}

fn spoken(messages: impl IntoIterator<Item = Message>) -> Result<Produced> {
    Ok(Produced { messages: messages.into_iter().collect(), ..Produced::default() })
}

#[diagnostic::do_not_recommend]
impl Output<AsContent> for Content {
    fn produce(self) -> Result<Produced> {
        spoken([Message::user(self)])
    }
}

#[diagnostic::do_not_recommend]
impl Output<AsContent> for Vec<Content> {
    fn produce(self) -> Result<Produced> {
        spoken(self.into_iter().map(Message::user))
    }
}

#[diagnostic::do_not_recommend]
impl Output<AsContent> for Message {
    fn produce(self) -> Result<Produced> {
        spoken([self])
    }
}

#[diagnostic::do_not_recommend]
impl Output<AsContent> for Vec<Message> {
    fn produce(self) -> Result<Produced> {
        spoken(self)
    }
}

/// A result with more content, `_meta` or a cache hint beside its value.
#[derive(Debug, Clone)]
pub struct Reply<T> {
    value: T,
    content: Vec<Content>,
    meta: Object,
    cache_for: Option<Duration>,
}

impl<T> Reply<T> {
    /// Wraps anything that a handler can return.
    pub fn new(value: T) -> Self {
        Self { value, content: Vec::new(), meta: Object::new(), cache_for: None }
    }

    /// Adds content after the value.
    #[must_use]
    pub fn with(mut self, content: impl Into<Content>) -> Self {
        self.content.push(content.into());
        self
    }

    /// Adds an entry to the result's `_meta`.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }

    /// Says how long a client on 2026-07-28 may keep this resource. It overrides `cache_secs`.
    #[must_use]
    pub fn cache_for(mut self, duration: Duration) -> Self {
        self.cache_for = Some(duration);
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Output<M>, M> Output<AsReply<M>> for Reply<T> {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        T::schema(generator)
    }

    fn produce(self) -> Result<Produced> {
        let mut produced = self.value.produce()?;
        produced.messages.extend(self.content.into_iter().map(Message::user));
        if !self.meta.is_empty() {
            produced.meta.get_or_insert_default().extend(self.meta);
        }
        produced.cache_for = self.cache_for.or(produced.cache_for);
        Ok(produced)
    }
}
