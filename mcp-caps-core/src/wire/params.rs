//! A request's params. The arguments are read at once, since they can be large. The other members
//! stay text until their method asks for them.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use rmcp::ErrorData;
use serde::{
    Deserialize, Deserializer,
    de::{Error as _, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::errors::invalid_params;
use crate::schema::{Arguments, Compact, Object};

/// Names within `_meta`.
pub(crate) mod meta {
    pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
    pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
}

/// A string, borrowed unless it has escapes.
#[derive(Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub(crate) Cow<'a, str>);

#[derive(Default)]
pub(crate) struct Params<'a> {
    pub(crate) arguments: Option<Arguments>,
    pub(crate) meta: Members<'a>,
    pub(crate) members: Members<'a>,
}

/// An object's members, each still text. One that is null counts as absent.
#[derive(Default)]
pub(crate) struct Members<'a>(pub(super) Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Members<'a> {
    /// A member that is given twice is refused: a proxy may have read the other one.
    pub(crate) fn raw(&self, name: &str) -> Result<Option<&'a RawValue>, ErrorData> {
        let mut given = self.0.iter().filter(|it| it.0 == name).map(|it| it.1);
        match (given.next(), given.next()) {
            (only, None) => Ok(only.filter(|it| it.get() != "null")),
            _ => Err(invalid_params(format_args!("duplicate field `{name}`"))),
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        !matches!(self.raw(name), Ok(None))
    }

    pub(crate) fn optional<T: Deserialize<'a>>(&self, name: &str) -> Result<Option<T>, ErrorData> {
        let read = self.raw(name)?.map(|it| serde_json::from_str(it.get())).transpose();
        read.map_err(|error| invalid_params(format_args!("`{name}`: {error}")))
    }

    pub(crate) fn required<T: Deserialize<'a>>(&self, name: &str) -> Result<T, ErrorData> {
        self.optional(name)?.ok_or_else(|| invalid_params(format_args!("missing field `{name}`")))
    }

    /// The `inputResponses`, by their keys.
    pub(crate) fn answers(&self) -> Result<Option<BTreeMap<String, Value>>, ErrorData> {
        let answers = self.optional::<Arguments>("inputResponses")?;
        Ok(answers.map(|it| it.into_iter().collect()))
    }

    pub(crate) fn text(&self, name: &str) -> Result<Cow<'a, str>, ErrorData> {
        let plain = self.raw(name)?.and_then(|it| it.get().strip_prefix('"')?.strip_suffix('"'));
        match plain.filter(|it| !it.contains('\\')) {
            Some(text) => Ok(text.into()),
            None => self.required::<String>(name).map(Into::into),
        }
    }

    pub(crate) fn to_object(&self) -> Result<Object, ErrorData> {
        let read = |(name, json): (&str, &RawValue)| {
            serde_json::from_str(json.get()).map(|Compact(it)| (name.into(), it))
        };
        self.iter().map(read).collect::<Result<_, _>>().map_err(invalid_params)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &'a RawValue)> {
        self.0.iter().map(|(name, value)| (&**name, *value))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), value)) = map.next_entry()? {
            self.0.push((name, value));
        }
        Ok(self)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Params<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Params<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let (mut arguments, mut meta) = (None, None);
        while let Some(Text(name)) = map.next_key()? {
            match &*name {
                "arguments" if arguments.is_some() => {
                    return Err(A::Error::duplicate_field("arguments"));
                }
                "_meta" if meta.is_some() => return Err(A::Error::duplicate_field("_meta")),
                "arguments" => arguments = Some(map.next_value()?),
                "_meta" => meta = Some(map.next_value()?),
                _ => self.members.0.push((name, map.next_value()?)),
            }
        }
        Ok(Self {
            arguments: arguments.flatten(),
            meta: meta.flatten().unwrap_or_default(),
            ..self
        })
    }
}
