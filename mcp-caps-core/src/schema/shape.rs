//! A JSON Schema compiled for checking.

use std::collections::HashMap;

use regex_lite::Regex;
use serde_json::{Number, Value};

use super::{Object, format::Format, members, publish::IGNORES_OTHERS};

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

/// Publishing one of these without enforcing it would let wrong values through.
const UNSUPPORTED: [&str; 6] = [
    "contains",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
    "$dynamicRef",
];

impl Shape {
    pub(crate) fn compile(root: &Object) -> Result<Self, String> {
        let nodes = vec![Node::default()];
        let mut compiler = Compiler { root, nodes, references: HashMap::new() };
        compiler.nodes[0] = compiler.node(root)?;
        compiler.nodes.shrink_to_fit();
        Ok(Self { nodes: compiler.nodes })
    }
}

struct Compiler<'a> {
    root: &'a Object,
    nodes: Vec<Node>,
    references: HashMap<&'a str, NodeId>,
}

impl<'a> Compiler<'a> {
    fn reference(&mut self, target: &'a str) -> Result<NodeId, String> {
        if let Some(known) = self.references.get(target) {
            return Ok(*known);
        }
        let pointer = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
        if pointer == "#" {
            return Ok(0);
        }
        let schema = self.resolve(&pointer);
        let schema = schema.ok_or(format!("`$ref` {target} does not point into the schema"))?;
        self.references.insert(target, self.nodes.len());
        self.add(schema)
    }

    /// The root is a map, so the first step of the pointer is taken here.
    fn resolve(&self, pointer: &str) -> Option<&'a Value> {
        let path = pointer.strip_prefix("#/")?;
        let (keyword, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        self.root.get(&keyword.replace("~1", "/").replace("~0", "~"))?.pointer(rest)
    }

    fn add(&mut self, schema: &'a Value) -> Result<NodeId, String> {
        let id = self.nodes.len();
        self.nodes.push(Node { forbidden: *schema == false, ..Node::default() });
        if let Value::Object(keywords) = schema {
            self.nodes[id] = self.node(keywords)?;
        }
        Ok(id)
    }

    fn each(&mut self, schemas: &'a Value) -> Result<Vec<NodeId>, String> {
        members(schemas).iter().map(|it| self.add(it)).collect()
    }

    fn node(&mut self, keywords: &'a Object) -> Result<Node, String> {
        let mut node = Node::default();
        for (keyword, value) in keywords {
            let named = || value.as_object().into_iter().flatten();
            let mut bound =
                |bound| node.bounds.extend(value.as_number().map(|it| (bound, it.clone())));
            match keyword.as_str() {
                "type" => {
                    for name in members(value).iter().chain([value]).filter_map(Value::as_str) {
                        node.types.push(json_type(name)?);
                    }
                }
                "const" => node.values = Some(vec![value.clone()]),
                "enum" if node.values.is_none() => node.values = value.as_array().cloned(),
                "minimum" => bound(Bound::AtLeast),
                "maximum" => bound(Bound::AtMost),
                "exclusiveMinimum" => bound(Bound::Above),
                "exclusiveMaximum" => bound(Bound::Below),
                "multipleOf" => node.multiple_of = value.as_f64(),
                "minLength" => node.characters.min = value.as_u64(),
                "maxLength" => node.characters.max = value.as_u64(),
                "pattern" => node.pattern = value.as_str().map(regex).transpose()?,
                "format" => node.format = value.as_str().and_then(Format::named),
                "minItems" => node.item_count.min = value.as_u64(),
                "maxItems" => node.item_count.max = value.as_u64(),
                "uniqueItems" => node.unique = *value == true,
                "prefixItems" => node.leading_items = self.each(value)?,
                "items" => node.items = Some(self.add(value)?),
                "minProperties" => node.member_count.min = value.as_u64(),
                "maxProperties" => node.member_count.max = value.as_u64(),
                "properties" => {
                    for (name, schema) in named() {
                        node.properties.push((name.clone(), self.add(schema)?));
                    }
                }
                "patternProperties" => {
                    for (pattern, schema) in named() {
                        node.patterned.push((regex(pattern)?, self.add(schema)?));
                    }
                }
                "required" => {
                    node.required
                        .extend(members(value).iter().filter_map(Value::as_str).map(Into::into));
                }
                "propertyNames" => node.names = Some(self.add(value)?),
                "additionalProperties" => node.others = Some(self.add(value)?),
                IGNORES_OTHERS => node.ignores_others = *value == true,
                "allOf" => node.all.append(&mut self.each(value)?),
                "$ref" => node.all.extend(value.as_str().map(|it| self.reference(it)).transpose()?),
                "anyOf" => node.any = self.each(value)?,
                "oneOf" => node.one = self.each(value)?,
                "not" => node.not = Some(self.add(value)?),
                "if" => {
                    let test = self.add(value)?;
                    let mut branch = |key| keywords.get(key).map(|it| self.add(it)).transpose();
                    node.condition = Some((test, branch("then")?, branch("else")?));
                }
                keyword if UNSUPPORTED.contains(&keyword) => {
                    return Err(format!("the keyword `{keyword}` cannot be enforced"));
                }
                _ => {}
            }
        }
        Ok(node)
    }
}

fn regex(pattern: &str) -> Result<Regex, String> {
    Regex::new(pattern).map_err(|error| format!("the pattern {pattern} cannot be used: {error}"))
}

fn json_type(name: &str) -> Result<JsonType, String> {
    Ok(match name {
        "null" => JsonType::Null,
        "boolean" => JsonType::Boolean,
        "integer" => JsonType::Integer,
        "number" => JsonType::Number,
        "string" => JsonType::String,
        "array" => JsonType::Array,
        "object" => JsonType::Object,
        _ => return Err(format!("`{name}` is not a JSON type")),
    })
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
