//! The types that a handler can return.

use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::Value;

use super::{Content, Data, Error, Message, Produced, Result, data, finite::Finite};
use crate::schema::Object;

/// A type that a handler can return. The marker `M` is inferred.
#[diagnostic::on_unimplemented(
    message = "a handler cannot return `{Self}`",
    label = "not a result that a client can be sent",
    note = "return `String`, `()`, a number, `Content`, `Message`, a `Vec` of those, or a type that derives `Serialize` and `JsonSchema`"
)]
pub trait Output<M>: Sized {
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
pub struct AsOurs<M>(M);

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> Output<AsData> for T {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        (!data::is_content(T::schema_id)).then(|| generator.subschema_for::<T>())
    }

    fn produce(self) -> Result<Produced> {
        data::from_json(serde_json::to_string(&self), &|| self.serialize(Finite), T::schema_id)
    }
}

/// An output that is not `Serialize`. So an `Option` of one is not either, and needs an impl here.
#[doc(hidden)]
pub trait Ours<M> {
    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    fn produce(self) -> Result<Produced>;
}

#[diagnostic::do_not_recommend]
impl<T: Ours<M>, M> Output<AsOurs<M>> for T {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        T::schema(generator)
    }

    fn produce(self) -> Result<Produced> {
        Ours::produce(self)
    }
}

macro_rules! spoken {
    ($($type:ty = $messages:expr;)*) => {$(
        impl Ours<()> for $type {
            fn produce(self) -> Result<Produced> {
                Ok(Produced::from_iter($messages(self)))
            }
        }
    )*};
}

spoken! {
    Content = |it| [Message::user(it)];
    Vec<Content> = |all: Self| all.into_iter().map(Message::user);
    Message = |it| [it];
    Vec<Message> = |all| all;
}

impl<T: Ours<M>, M> Ours<M> for Option<T> {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        T::schema(generator).map(|it| json_schema!({ "anyOf": [it, { "type": "null" }] }))
    }

    fn produce(self) -> Result<Produced> {
        self.map_or_else(|| Ok(Data::Json("null".into()).into()), Ours::produce)
    }
}

macro_rules! fallible {
    ($($error:ty),*) => {$(
        impl<T: Output<M>, M> Ours<M> for Result<T, $error> {
            fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
                T::schema(generator)
            }

            fn produce(self) -> Result<Produced> {
                self?.produce()
            }
        }
    )*};
}

fallible!(Error, std::io::Error);

/// A result with more content, `_meta` or a cache hint beside its value.
#[derive(Debug, Clone)]
pub struct Reply<T> {
    value: T,
    text: Option<String>,
    content: Vec<Content>,
    meta: Object,
    cache_for: Option<Duration>,
}

impl<T> Reply<T> {
    /// Wraps anything that a handler can return.
    pub fn new(value: T) -> Self {
        Self { value, text: None, content: Vec::new(), meta: Object::new(), cache_for: None }
    }

    /// Gives the text that stands for the value, in place of its JSON. A tool's structured output
    /// is still the value, but a client before 2025-06-18 gets only this.
    #[must_use]
    pub fn text(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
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

impl<T: Output<M>, M> Ours<M> for Reply<T> {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        T::schema(generator)
    }

    fn produce(self) -> Result<Produced> {
        let mut produced = self.value.produce()?;
        produced.messages.extend(self.content.into_iter().map(Message::user));
        if !self.meta.is_empty() {
            produced.meta.get_or_insert_default().extend(self.meta);
        }
        produced.text = self.text.or(produced.text);
        produced.cache_for = self.cache_for.or(produced.cache_for);
        Ok(produced)
    }
}
