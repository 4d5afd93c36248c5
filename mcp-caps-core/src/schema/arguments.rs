//! The arguments of a request.

use std::{collections::HashSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::Value;

use super::{Compact, Object};

/// The members of an object as a list, each name once. There are few, so a search beats hashing.
#[derive(Clone, Default)]
pub(crate) struct Arguments(Vec<(String, Value)>);

/// Past this many members, a search for each name would cost more than a map.
const FEW: usize = 16;

impl Arguments {
    pub(crate) fn take(&mut self, name: &str) -> Option<Value> {
        let at = self.0.iter().position(|it| it.0 == name)?;
        Some(self.0.swap_remove(at).1)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&str, &Value) -> bool) {
        self.0.retain(|(name, value)| keep(name, value));
    }

    pub(crate) fn push(&mut self, name: &str, value: Value) {
        self.0.push((name.into(), value));
    }

    fn keep_last_of_each_name(&mut self) {
        let mut seen = HashSet::new();
        let mut is_last: Vec<bool> = self.0.iter().rev().map(|it| seen.insert(&*it.0)).collect();
        self.0.retain(|_| is_last.pop() == Some(true));
    }

    /// Roughly the memory that they take, once they have their types.
    pub(crate) fn bytes(&self) -> usize {
        bytes_of(self.iter())
    }

    pub(crate) fn into_iter(self) -> impl Iterator<Item = (String, Value)> {
        self.0.into_iter()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().map(|(name, value)| (name, value))
    }
}

pub(crate) fn bytes_of<'a>(members: impl Iterator<Item = (&'a String, &'a Value)>) -> usize {
    fn size(value: &Value) -> usize {
        size_of::<u64>()
            + match value {
                Value::String(text) => text.len(),
                Value::Array(items) => size_of::<Vec<()>>() + items.iter().map(size).sum::<usize>(),
                Value::Object(members) => bytes_of(members.iter()),
                _ => 0,
            }
    }
    members.map(|(name, value)| name.len() + size(value)).sum()
}

impl From<Object> for Arguments {
    fn from(members: Object) -> Self {
        Self(members.into_iter().collect())
    }
}

impl From<Arguments> for Object {
    fn from(arguments: Arguments) -> Self {
        arguments.0.into_iter().collect()
    }
}

impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Arguments {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut may_repeat = false;
        while let Some((name, Compact(value))) = map.next_entry::<String, _>()? {
            may_repeat = may_repeat || self.0.len() >= FEW || self.get(&name).is_some();
            self.0.push((name, value));
        }
        if may_repeat {
            self.keep_last_of_each_name();
        }
        Ok(self)
    }
}

/// What the checker needs of an object.
pub(super) trait Members {
    fn each(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut Value)>;
    fn has(&self, name: &str) -> bool;
    fn keep(&mut self, keep: impl FnMut(&str, &mut Value) -> bool);
}

impl Members for Arguments {
    fn each(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut Value)> {
        self.0.iter_mut().map(|(name, value)| (name.as_str(), value))
    }

    fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    fn keep(&mut self, mut keep: impl FnMut(&str, &mut Value) -> bool) {
        self.0.retain_mut(|(name, value)| keep(name, value));
    }
}

impl Members for Object {
    fn each(&mut self) -> impl ExactSizeIterator<Item = (&str, &mut Value)> {
        self.iter_mut().map(|(name, value)| (name.as_str(), value))
    }

    fn has(&self, name: &str) -> bool {
        self.contains_key(name)
    }

    fn keep(&mut self, mut keep: impl FnMut(&str, &mut Value) -> bool) {
        self.retain(|name, value| keep(name, value));
    }
}
