//! Whatever a handler returns, as one type.

use std::time::Duration;

use serde_json::Value;

use super::Message;
use crate::{
    schema::Object,
    wire::{JsonObject, json_text},
};

#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Produced {
    pub(crate) data: Option<Data>,
    /// Stands in the place of the data's own text.
    pub(crate) text: Option<String>,
    /// Structured output that has no schema.
    pub(crate) structured: Option<Box<Value>>,
    pub(crate) messages: Vec<Message>,
    pub(crate) meta: Option<Box<Object>>,
    pub(crate) cache_for: Option<Duration>,
    /// What rests on one client's answer is for nobody else, and not for later.
    pub(crate) has_asked: bool,
    /// It stands for a round that ends in questions.
    pub(crate) is_asking: bool,
    /// The result as a mounted rmcp tool made it.
    pub(crate) written: Option<Box<JsonObject>>,
}

#[derive(Clone)]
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

impl From<Data> for Produced {
    fn from(data: Data) -> Self {
        Self { data: Some(data), ..Self::default() }
    }
}

impl FromIterator<Message> for Produced {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        Self { messages: messages.into_iter().collect(), ..Self::default() }
    }
}

impl Produced {
    /// What the check of a subscription gives for a yes.
    pub(crate) fn readable() -> Self {
        Data::Text(String::new()).into()
    }

    /// Whether it came from `()` or `None`.
    pub(crate) fn is_nothing(&self) -> bool {
        let has_data =
            self.data.as_ref().is_some_and(|it| !matches!(it, Data::Json(json) if json == "null"));
        !has_data && self.text.is_none() && self.messages.is_empty()
    }

    /// Everything as messages, data first.
    pub(crate) fn into_messages(self) -> impl Iterator<Item = Message> {
        self.text
            .or_else(|| self.data?.into_text())
            .map(Message::user)
            .into_iter()
            .chain(self.messages)
    }
}
