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
    pub(crate) fn compile(schema: &Object) -> Result<Self, String> {
        let root = Value::Object(schema.clone());
        let mut compiler = Compiler { root: &root, nodes: Vec::new(), references: HashMap::new() };
        compiler.reference("#")?;
        Ok(Self { nodes: compiler.nodes })
    }
}

struct Compiler<'a> {
    root: &'a Value,
    nodes: Vec<Node>,
    references: HashMap<&'a str, NodeId>,
}

impl<'a> Compiler<'a> {
    fn reference(&mut self, target: &'a str) -> Result<NodeId, String> {
        if let Some(known) = self.references.get(target) {
            return Ok(*known);
        }
        let pointer = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
        let schema = pointer.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let schema = schema.ok_or(format!("`$ref` {target} does not point into the schema"))?;
        self.references.insert(target, self.nodes.len());
        self.add(schema)
    }

    fn add(&mut self, schema: &'a Value) -> Result<NodeId, String> {
        let id = self.nodes.len();
        self.nodes.push(Node::default());
        self.nodes[id] = self.node(schema)?;
        Ok(id)
    }

    fn optional(&mut self, schema: Keywords<'a>, key: &str) -> Result<Option<NodeId>, String> {
        schema.get(key).map(|it| self.add(it)).transpose()
    }

    fn each(&mut self, schemas: &'a Value) -> Result<Vec<NodeId>, String> {
        members(schemas).iter().map(|it| self.add(it)).collect()
    }

    fn named(&mut self, schemas: &'a Value) -> Result<Vec<(String, NodeId)>, String> {
        let schemas = schemas.as_object().into_iter().flatten();
        schemas.map(|(name, schema)| Ok((name.clone(), self.add(schema)?))).collect()
    }

    fn node(&mut self, schema: &'a Value) -> Result<Node, String> {
        let whole = schema;
        let schema = Keywords(whole.as_object());
        if let Some(keyword) = UNSUPPORTED.iter().find(|it| schema.get(it).is_some()) {
            return Err(format!("the keyword `{keyword}` cannot be enforced"));
        }
        let count = |min, max| Count { min: schema.at(min).as_u64(), max: schema.at(max).as_u64() };
        let bounds = [
            (Bound::AtLeast, "minimum"),
            (Bound::AtMost, "maximum"),
            (Bound::Above, "exclusiveMinimum"),
            (Bound::Below, "exclusiveMaximum"),
        ];
        let bound =
            |(bound, key): (Bound, &str)| Some((bound, schema.at(key).as_number()?.clone()));
        let type_names = members(schema.at("type")).iter().chain([schema.at("type")]);
        let required = members(schema.at("required")).iter().filter_map(Value::as_str);
        let patterned = self.named(schema.at("patternProperties"))?.into_iter();

        let mut all = self.each(schema.at("allOf"))?;
        if let Some(target) = schema.at("$ref").as_str() {
            all.push(self.reference(target)?);
        }
        let condition = match self.optional(schema, "if")? {
            Some(test) => {
                Some((test, self.optional(schema, "then")?, self.optional(schema, "else")?))
            }
            None => None,
        };
        Ok(Node {
            forbidden: *whole == false,
            types: type_names.filter_map(Value::as_str).map(json_type).collect::<Result<_, _>>()?,
            values: match schema.get("const") {
                Some(value) => Some(vec![value.clone()]),
                None => schema.at("enum").as_array().cloned(),
            },
            bounds: bounds.into_iter().filter_map(bound).collect(),
            multiple_of: schema.at("multipleOf").as_f64(),
            characters: count("minLength", "maxLength"),
            pattern: schema.at("pattern").as_str().map(regex).transpose()?,
            format: schema.at("format").as_str().and_then(Format::named),
            item_count: count("minItems", "maxItems"),
            unique: schema.at("uniqueItems") == true,
            leading_items: self.each(schema.at("prefixItems"))?,
            items: self.optional(schema, "items")?,
            member_count: count("minProperties", "maxProperties"),
            properties: self.named(schema.at("properties"))?,
            required: required.map(str::to_owned).collect(),
            patterned: patterned
                .map(|(p, id)| Ok((regex(&p)?, id)))
                .collect::<Result<_, String>>()?,
            names: self.optional(schema, "propertyNames")?,
            others: self.optional(schema, "additionalProperties")?,
            ignores_others: schema.at(IGNORES_OTHERS) == true,
            all,
            any: self.each(schema.at("anyOf"))?,
            one: self.each(schema.at("oneOf"))?,
            not: self.optional(schema, "not")?,
            condition,
        })
    }
}

/// A schema has a few keywords and is asked for forty, so a search beats hashing each.
#[derive(Clone, Copy)]
struct Keywords<'a>(Option<&'a Object>);

impl<'a> Keywords<'a> {
    fn get(self, keyword: &str) -> Option<&'a Value> {
        self.0?.iter().find(|it| it.0 == keyword).map(|it| it.1)
    }

    fn at(self, keyword: &str) -> &'a Value {
        self.get(keyword).unwrap_or(&Value::Null)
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
