use std::any::{Any, TypeId};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserializer, Serialize,
    de::{self, DeserializeOwned, Visitor},
};
use serde_json::Value;

use crate::{
    schema::{
        listed::ALIASES,
        reader::{self, Reader},
        typed_by, types_of,
    },
    vocabulary::{Capability, Feature, Need, ScopeType},
};

/// Where one parameter's value lives for the length of a call.
#[doc(hidden)]
pub type Slot = Option<Box<dyn Any + Send>>;

/// One parameter of a handler.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub role: Role,
}

impl Parameter {
    /// What the option `skills_scope` gives to each file.
    pub const fn requiring(scope: &'static ScopeType) -> Self {
        Self { name: "", description: "", role: Role::Scope { scope, required: true } }
    }

    /// What the option `confirm` adds to a tool's own.
    pub const CONFIRMING: Self = Self {
        name: "",
        description: "",
        role: Role::Guard { need: Need::Capability(Capability::Elicitation), required: true },
    };
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Role {
    Argument(Argument),
    Guard {
        need: Need,
        required: bool,
    },
    Feature(Feature),
    Scope {
        scope: &'static ScopeType,
        required: bool,
    },
    Caller {
        required: bool,
    },
    Session,
    /// A type of the author's, with its builder, which only the layer above can read.
    Own(&'static (dyn Any + Send + Sync)),
    /// Which run-time tool was called.
    Spec,
    /// A view of the call that declares nothing.
    Context,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Argument {
    pub(crate) ty: &'static ArgumentType,
    /// Its fields are the arguments.
    pub(crate) flatten: bool,
    pub(crate) rules: Option<fn(&mut Rules)>,
}

impl Role {
    pub(crate) const fn argument<T: DeserializeOwned + JsonSchema + Send + 'static>() -> Self {
        Self::Argument(Argument {
            ty: &const { ArgumentType::of::<T>() },
            flatten: false,
            rules: None,
        })
    }

    pub(crate) const fn needs_caller(self) -> bool {
        matches!(self, Self::Scope { required: true, .. } | Self::Caller { required: true })
    }

    /// Whether a function that takes it can tell who is calling.
    pub(crate) const fn sees_caller(self) -> bool {
        matches!(self, Self::Scope { .. } | Self::Caller { .. } | Self::Session | Self::Own(_))
    }

    pub const fn with_rules(mut self, rules: fn(&mut Rules)) -> Self {
        if let Self::Argument(argument) = &mut self {
            argument.rules = Some(rules);
        }
        self
    }

    pub const fn flattened(mut self) -> Self {
        if let Self::Argument(argument) = &mut self {
            argument.flatten = true;
        }
        self
    }
}

/// An argument's type as function pointers, shared by all the handlers that take it.
pub(crate) struct ArgumentType {
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) is_optional: fn() -> bool,
    id: TypeId,
    deserialize: fn(Reader<'_, '_>) -> Result<Box<dyn Any + Send>, reader::Error>,
}

impl ArgumentType {
    const fn of<T: DeserializeOwned + JsonSchema + Send + 'static>() -> Self {
        Self {
            schema: SchemaGenerator::subschema_for::<T>,
            is_optional: || T::deserialize(Absent).is_ok(),
            id: TypeId::of::<T>(),
            deserialize: |value| Ok(Box::new(T::deserialize(value)?)),
        }
    }

    pub(crate) fn parse(&self, value: Value) -> Result<Box<dyn Any + Send>, String> {
        // These two can be large, and are moved where serde would copy them.
        match value {
            any if self.id == TypeId::of::<Value>() => Ok(Box::new(any)),
            Value::String(text) if self.id == TypeId::of::<String>() => Ok(Box::new(text)),
            value => typed_by(&value, self.deserialize),
        }
    }
}

/// A value that only an `Option` can be read from. `null` would also satisfy `Value` and `()`.
struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("absent"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// The options of an `#[arg(..)]`, by name.
#[doc(hidden)]
#[derive(Default)]
pub struct Rules(Vec<(&'static str, serde_json::Result<Value>)>);

impl Rules {
    pub fn set(&mut self, option: &'static str, value: impl Serialize) {
        self.0.push((option, serde_json::to_value(value)));
    }

    /// Writes each rule into `schema` as the keyword that suits its type.
    pub(crate) fn apply(self, schema: &mut Schema) -> Result<(), String> {
        for (option, value) in self.0 {
            let value = value.map_err(|error| format!("`{option}` is not JSON: {error}"))?;
            let mut types = types_of(schema.as_value());
            types.retain(|it| *it != "null");
            let keyword = match (option, &types[..]) {
                ("default", _) => "default",
                ("title", _) if value.is_string() => "title",
                ("alias", _) => ALIASES,
                ("min", ["integer" | "number"]) if value.is_number() => "minimum",
                ("max", ["integer" | "number"]) if value.is_number() => "maximum",
                ("min_length", ["string"]) if value.is_u64() => "minLength",
                ("max_length", ["string"]) if value.is_u64() => "maxLength",
                ("min_length", ["array"]) if value.is_u64() => "minItems",
                ("max_length", ["array"]) if value.is_u64() => "maxItems",
                ("pattern", ["string"]) => "pattern",
                ("header", ["string" | "integer" | "boolean"]) => "x-mcp-header",
                _ => {
                    return Err(format!(
                        "`{option} = {value}` does not suit its type: `min` and `max` bound numbers, \
                         `min_length` and `max_length` text and lists, and `pattern` text"
                    ));
                }
            };
            schema.insert(keyword.into(), value);
        }
        Ok(())
    }
}
