//! Whatever a handler returns, as one type.

use std::time::Duration;

use serde_json::Value;

use super::Message;
use crate::{schema::Object, wire::json_text};

#[doc(hidden)]
#[derive(Default)]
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
    /// Everything as messages, data first.
    pub(crate) fn into_messages(self) -> impl Iterator<Item = Message> {
        self.text
            .or_else(|| self.data?.into_text())
            .map(Message::user)
            .into_iter()
            .chain(self.messages)
    }
}
