//! Compiling a JSON Schema, of draft-07 or 2020-12. A keyword is enforced, or else refused here.

use std::collections::HashMap;

use regex_lite::Regex;
use serde_json::Value;

use super::{
    Object,
    format::Format,
    members,
    publish::IGNORES_OTHERS,
    shape::{Bound, JsonType, Node, NodeId, Shape, same, whole},
};

/// Publishing one of these without enforcing it would let wrong values through.
const UNSUPPORTED: [&str; 6] = [
    "contains",
    "unevaluatedItems",
    "unevaluatedProperties",
    "$dynamicRef",
    "$recursiveRef",
    "$vocabulary",
];

impl Shape {
    pub(crate) fn compile(root: &Object) -> Result<Self, String> {
        let nodes = vec![Node::default()];
        let dialect = root.get("$schema").map(|it| it.as_str().unwrap_or_default());
        let is_early =
            match dialect.map(|it| it.split_once("json-schema.org/").map_or("", |it| it.1)) {
                None => false,
                Some(name) if name.starts_with("draft-0") => true,
                Some(name) if name.starts_with("draft/20") || name.starts_with("schema") => false,
                Some(_) => return Err("its `$schema` must be draft-07 or 2020-12".into()),
            };
        let mut compiler = Compiler { root, is_early, nodes, references: HashMap::new() };
        compiler.nodes[0] = compiler.node(root)?;
        compiler.nodes.shrink_to_fit();
        Ok(Self { nodes: compiler.nodes })
    }
}

struct Compiler<'a> {
    root: &'a Object,
    /// Before 2019-09, nothing beside a `$ref` counts.
    is_early: bool,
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
        match schema {
            // It would change what each `$ref` within it points to.
            Value::Object(keywords) if keywords.contains_key("$id") && has_reference(schema) => {
                return Err("a `$ref` under an inner `$id` cannot be enforced".into());
            }
            Value::Object(keywords) => self.nodes[id] = self.node(keywords)?,
            Value::Bool(_) => {}
            _ => return Err(format!("{schema} is not a schema")),
        }
        Ok(id)
    }

    /// What an object must have, or be, if it has the member `name`.
    fn dependency(&mut self, name: &str, dependent: &'a Value) -> Result<NodeId, String> {
        let then = match dependent {
            Value::Array(_) => self.push(Node { required: names(dependent), ..Node::default() }),
            schema => self.add(schema)?,
        };
        let test =
            Node { types: vec![JsonType::Object], required: vec![name.into()], ..Node::default() };
        let condition = Some((self.push(test), Some(then), None));
        Ok(self.push(Node { condition, ..Node::default() }))
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn each(&mut self, schemas: &'a Value) -> Result<Vec<NodeId>, String> {
        members(schemas).iter().map(|it| self.add(it)).collect()
    }

    fn node(&mut self, keywords: &'a Object) -> Result<Node, String> {
        let mut node = Node::default();
        let is_alone = self.is_early && keywords.contains_key("$ref");
        for (keyword, value) in keywords.iter().filter(|it| !is_alone || it.0 == "$ref") {
            if !is_well_formed(keyword, value) {
                return Err(format!("`{keyword}` cannot be {value}"));
            }
            let named = || value.as_object().into_iter().flatten();
            let mut bound =
                |bound| node.bounds.extend(value.as_number().map(|it| (bound, it.clone())));
            match keyword.as_str() {
                "type" => {
                    for name in members(value).iter().chain([value]).filter_map(Value::as_str) {
                        node.types.push(json_type(name)?);
                    }
                }
                "const" | "enum" => {
                    let allowed = if keyword == "enum" {
                        members(value)
                    } else {
                        std::slice::from_ref(value)
                    };
                    let values = node.values.get_or_insert_with(|| allowed.to_vec());
                    values.retain(|it| allowed.iter().any(|other| same(it, other)));
                }
                "minimum" => bound(Bound::AtLeast),
                "maximum" => bound(Bound::AtMost),
                "exclusiveMinimum" => bound(Bound::Above),
                "exclusiveMaximum" => bound(Bound::Below),
                "multipleOf" => node.multiple_of = value.as_f64(),
                "minLength" => node.characters.min = count(value),
                "maxLength" => node.characters.max = count(value),
                "pattern" => node.pattern = value.as_str().map(regex).transpose()?,
                "format" => node.format = value.as_str().and_then(Format::named),
                "minItems" => node.item_count.min = count(value),
                "maxItems" => node.item_count.max = count(value),
                "uniqueItems" => node.unique = *value == true,
                "prefixItems" => node.leading_items = self.each(value)?,
                "items" if value.is_array() => node.leading_items = self.each(value)?,
                "additionalItems" if keywords.get("items").is_some_and(Value::is_array) => {
                    node.items = Some(self.add(value)?);
                }
                "dependencies" | "dependentRequired" | "dependentSchemas" => {
                    for (name, dependent) in named() {
                        node.all.push(self.dependency(name, dependent)?);
                    }
                }
                "items" => node.items = Some(self.add(value)?),
                "minProperties" => node.member_count.min = count(value),
                "maxProperties" => node.member_count.max = count(value),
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
                    node.required = names(value);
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

fn count(value: &Value) -> Option<u64> {
    whole(value.as_number()?)?.try_into().ok()
}

/// Each once.
fn names(list: &Value) -> Vec<String> {
    let mut names = Vec::new();
    for name in members(list).iter().filter_map(Value::as_str).map(String::from) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    names
}

fn has_reference(schema: &Value) -> bool {
    let mut members = schema.as_object().into_iter().flatten();
    members.any(|(name, it)| name == "$ref" || has_reference(it))
        || super::members(schema).iter().any(has_reference)
}

/// A keyword with the wrong kind of value would otherwise be passed over.
fn is_well_formed(keyword: &str, value: &Value) -> bool {
    let is_names = || value.as_array().is_some_and(|it| it.iter().all(Value::is_string));
    match keyword {
        "type" => value.is_string() || is_names(),
        "required" => is_names(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|it| it > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            count(value).is_some()
        }
        "pattern" | "$ref" => value.is_string(),
        "uniqueItems" => value.is_boolean(),
        "enum" | "prefixItems" | "allOf" | "anyOf" | "oneOf" => value.is_array(),
        "properties" | "patternProperties" | "dependencies" | "dependentRequired"
        | "dependentSchemas" => value.is_object(),
        _ => true,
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
