//! A JSON Schema compiled for checking.

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
};

use regex_lite::Regex;
use serde_json::{Number, Value};

use super::format::Format;

/// The index of a [`Node`] in its [`Shape`].
pub(super) type NodeId = usize;

#[derive(Debug)]
pub(crate) struct Shape {
    pub(super) nodes: Vec<Node>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum JsonType {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

#[derive(Debug, Default)]
pub(super) struct Node {
    pub(super) forbidden: bool,
    /// Empty if any type will do.
    pub(super) types: Vec<JsonType>,
    pub(super) values: Option<Vec<Value>>,
    pub(super) bounds: Vec<(Bound, Number)>,
    pub(super) multiple_of: Option<f64>,
    pub(super) characters: Count,
    pub(super) pattern: Option<Regex>,
    pub(super) format: Option<Format>,
    pub(super) item_count: Count,
    pub(super) unique: bool,
    pub(super) leading_items: Vec<NodeId>,
    pub(super) items: Option<NodeId>,
    pub(super) member_count: Count,
    pub(super) properties: Vec<(String, NodeId)>,
    pub(super) required: Vec<String>,
    pub(super) patterned: Vec<(Regex, NodeId)>,
    pub(super) names: Option<NodeId>,
    pub(super) others: Option<NodeId>,
    pub(super) ignores_others: bool,
    /// `allOf` and `$ref`.
    pub(super) all: Vec<NodeId>,
    pub(super) any: Vec<NodeId>,
    pub(super) one: Vec<NodeId>,
    pub(super) not: Option<NodeId>,
    /// `if`, `then` and `else`.
    pub(super) condition: Option<(NodeId, Option<NodeId>, Option<NodeId>)>,
}

impl Node {
    pub(super) fn property(&self, name: &str) -> Option<NodeId> {
        self.properties.iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Bound {
    AtLeast,
    AtMost,
    Above,
    Below,
}

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Count {
    pub(super) min: Option<u64>,
    pub(super) max: Option<u64>,
}

impl JsonType {
    pub(super) fn admits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Integer, Value::Number(number)) => whole(number).is_some(),
            (Self::Null, Value::Null)
            | (Self::Boolean, Value::Bool(_))
            | (Self::Number, Value::Number(_))
            | (Self::String, Value::String(_))
            | (Self::Array, Value::Array(_))
            | (Self::Object, Value::Object(_)) => true,
            _ => false,
        }
    }

    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "true or false",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "a list",
            Self::Object => "an object",
        }
    }
}

/// The integer that `number` is exactly. A float past 2^53 may have lost digits, so it is not one.
pub(super) fn whole(number: &Number) -> Option<i128> {
    const EXACT: f64 = (1u64 << 53) as f64;
    let from_float = || number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < EXACT);
    number.as_i128().or_else(|| from_float().map(|it| it as i128))
}

pub(super) fn compare(left: &Number, right: &Number) -> Option<std::cmp::Ordering> {
    match (whole(left), whole(right)) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64().partial_cmp(&right.as_f64()),
    }
}

/// JSON Schema's equality, in which `1` is `1.0`.
pub(super) fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            compare(left, right) == Some(std::cmp::Ordering::Equal)
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|it| same(it.0, it.1))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(name, it)| right.get(name).is_some_and(|other| same(it, other)))
        }
        _ => left == right,
    }
}

/// A value as a key under [`same`].
pub(super) struct Alike<'a>(pub(super) &'a Value);

impl PartialEq for Alike<'_> {
    fn eq(&self, other: &Self) -> bool {
        same(self.0, other.0)
    }
}

impl Eq for Alike<'_> {}

impl Hash for Alike<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Number(number) => match whole(number) {
                Some(small) if small.unsigned_abs() < 1 << 53 => small.hash(state),
                _ => number.as_f64().map(f64::to_bits).hash(state),
            },
            Value::Array(items) => items.iter().map(Alike).collect::<Vec<_>>().hash(state),
            Value::Object(members) => {
                let sorted = members.iter().map(|(name, it)| (name, Alike(it)));
                sorted.collect::<BTreeMap<_, _>>().hash(state);
            }
            other => other.hash(state),
        }
    }
}
