//! From schemars' output to schemas that strict hosts accept.

use schemars::{
    Schema, SchemaGenerator,
    generate::SchemaSettings,
    transform::{RecursiveTransform, Transform, transform_subschemas},
};
use serde_json::{Value, json};

use super::{Object, members};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Input,
    Output,
}

/// One schema in the making. Its parts share the `$defs` that recursive types need.
pub(crate) struct Draft {
    pub(crate) generator: SchemaGenerator,
    direction: Direction,
}

impl Draft {
    pub(crate) fn new(direction: Direction) -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let settings = match direction {
            Direction::Input => settings.for_deserialize(),
            Direction::Output => settings.for_serialize(),
        };
        Self { generator: settings.into_generator(), direction }
    }

    pub(crate) fn finish(mut self, mut root: Schema) -> Object {
        let definitions = self.generator.take_definitions(false);
        if !definitions.is_empty() {
            root.insert("$defs".into(), definitions.into());
        }
        RecursiveTransform(simplify).transform(&mut root);
        if self.direction == Direction::Input {
            close(&mut root);
        } else {
            RecursiveTransform(|it: &mut Schema| drop(it.remove("unevaluatedProperties")))
                .transform(&mut root);
        }
        if types_of(root.as_value()) == ["object"] {
            root.insert("type".into(), "object".into());
        }
        std::mem::take(root.ensure_object())
    }
}

/// Each schema is asked for many keywords that it lacks, and has few, so a search beats hashing.
fn keyword<'a>(schema: &'a Object, name: &str) -> Option<&'a Value> {
    schema.iter().find(|it| it.0 == name).map(|it| it.1)
}

fn simplify(schema: &mut Schema) {
    // Some hosts drop every tool on seeing a schema that is `true`. `false` has no other spelling.
    if schema.as_bool() == Some(false) {
        return;
    }
    let schema = schema.ensure_object();
    replace_numeric_format(schema);
    fold_constants(schema);
    split_nullable(schema);
}

/// Strict validators refuse `uint32` and its kin. The range that they imply is stated instead.
fn replace_numeric_format(schema: &mut Object) {
    let format = keyword(schema, "format").and_then(Value::as_str).unwrap_or_default();
    let range: &[Value] = match format {
        "int32" => &[i32::MIN.into(), i32::MAX.into()],
        "uint32" => &[0.into(), u32::MAX.into()],
        // Past this, an `f32` would arrive as infinity.
        "float" => &[(-3.4028235e38).into(), 3.4028235e38.into()],
        "int" | "int8" | "int16" | "int64" | "int128" | "double" => &[],
        "uint" | "uint8" | "uint16" | "uint64" | "uint128" => &[],
        _ => return,
    };
    schema.shift_remove("format");
    for (name, bound) in ["minimum", "maximum"].into_iter().zip(range) {
        schema.entry(name).or_insert(bound.clone());
    }
}

/// An enum with documented variants is a `oneOf` of constants, which some hosts cannot read. It
/// becomes a plain `enum`, and the variants' words join its description.
fn fold_constants(schema: &mut Object) {
    let Some(variants) = keyword(schema, "oneOf").map(members) else { return };
    if variants.is_empty() || variants.iter().any(|it| choices(it).is_empty()) {
        return;
    }
    let values: Vec<String> = variants.iter().flat_map(choices).collect();
    let notes = variants.iter().filter_map(|variant| {
        Some(format!("`{}`: {}", variant["const"].as_str()?, variant["description"].as_str()?))
    });
    let own = schema.get("description").and_then(Value::as_str).map(str::to_owned);
    let description: Vec<String> = own.into_iter().chain(notes).collect();
    schema.shift_remove("oneOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), values.into());
    if !description.is_empty() {
        schema.insert("description".into(), description.join("\n").into());
    }
}

/// `"type": ["string", "null"]` becomes an `anyOf`, so that each `type` is a single name.
fn split_nullable(schema: &mut Object) {
    let Some([kind, null]) = keyword(schema, "type").map(members) else { return };
    if null != "null" {
        return;
    }
    let kind = kind.clone();
    let mut present = std::mem::take(schema);
    present.insert("type".into(), kind);
    if let Some(Value::Array(values)) = present.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    for annotation in ["description", "title", "default", "$defs"] {
        schema.extend(present.shift_remove_entry(annotation));
    }
    schema.insert("anyOf".into(), json!([present, { "type": "null" }]));
}

/// Unknown members are refused, and the schema says so.
fn close(schema: &mut Schema) {
    close_beside(schema, &[]);
}

/// `siblings` are the members that other schemas describe in the same object: a struct and the
/// enums that are flattened into it each see the others' members.
fn close_beside(schema: &mut Schema, siblings: &[String]) {
    // schemars uses this keyword beside flattened enums. Hosts know the plainer one.
    if let Some(others) = schema.remove("unevaluatedProperties") {
        schema.insert("additionalProperties".into(), others);
        schema.ensure_object().entry("properties").or_insert(json!({}));
    }
    if schema.get("type").is_some_and(|it| it != "object" && it != "array") {
        return;
    }
    let is_branched =
        schema.as_object().is_some_and(|it| it.keys().any(|key| BRANCHES.contains(&&**key)));
    let (own, in_branches) = match is_branched {
        true => (property_names(schema.as_value()), branch_properties(schema.as_value())),
        false => Default::default(),
    };
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for name in siblings.iter().chain(&in_branches) {
            properties.entry(name).or_insert(json!({}));
        }
        if schema.get("additionalProperties").is_none() {
            schema.insert("additionalProperties".into(), false.into());
            schema.insert(IGNORES_OTHERS.into(), true.into());
        }
    }
    let taken: Vec<_> =
        BRANCHES.iter().filter_map(|key| Some((*key, schema.remove(*key)?))).collect();
    transform_subschemas(&mut close, schema);
    // Each member of an `allOf` is a choice of its own, as is each whole `oneOf` and `anyOf`.
    let whole_choice = |it: &Value| -> Vec<String> {
        members(it)
            .iter()
            .flat_map(|it| [property_names(it), branch_properties(it)])
            .flatten()
            .collect()
    };
    let mut choices = Vec::new();
    for (key, branches) in &taken {
        match *key {
            "allOf" => {
                choices.extend(members(branches).iter().map(|it| whole_choice(&json!([it]))))
            }
            _ => choices.push(whole_choice(branches)),
        }
    }
    let is_open = schema.get("additionalProperties").is_some_and(|it| *it == json!({}));
    let mut choice = 0;
    for (key, mut branches) in taken {
        for branch in branches.as_array_mut().into_iter().flatten() {
            let others = choices.iter().enumerate().filter(|it| it.0 != choice).flat_map(|it| it.1);
            let siblings: Vec<_> = siblings.iter().chain(&own).chain(others).cloned().collect();
            // A flattened `Option` has this branch for `None`, which must not take a wrong `Some`.
            if *branch == json!({}) && (schema.get("type").is_some() || !siblings.is_empty()) {
                branch["properties"] = json!({});
            }
            if let Ok(branch) = <&mut Schema>::try_from(branch) {
                if is_open {
                    branch.ensure_object().entry("additionalProperties").or_insert(json!({}));
                }
                close_beside(branch, &siblings);
            }
            choice += usize::from(key == "allOf");
        }
        choice += usize::from(key != "allOf");
        schema.insert(key.into(), branches);
    }
}

/// Marks, until it is published, a struct that serde itself would let unknown members into.
pub(super) const IGNORES_OTHERS: &str = "x-ignores-others";

pub(super) const BRANCHES: [&str; 3] = ["oneOf", "anyOf", "allOf"];

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    BRANCHES.iter().flat_map(|key| members(&schema[key]))
}

fn property_names(schema: &Value) -> Vec<String> {
    schema["properties"].as_object().into_iter().flatten().map(|it| it.0.clone()).collect()
}

fn branch_properties(schema: &Value) -> Vec<String> {
    branches(schema).flat_map(|it| [property_names(it), branch_properties(it)]).flatten().collect()
}

/// An optional member is published as its own type alone. `null` is accepted all the same.
pub(crate) fn hide_optional_nulls(schema: Object) -> Object {
    fn hide(schema: &mut Schema) {
        let Some(schema) = schema.as_object_mut().filter(|it| keyword(it, "properties").is_some())
        else {
            return;
        };
        schema.shift_remove(IGNORES_OTHERS);
        let required = schema.get("required").cloned().unwrap_or_default();
        let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
        for (name, property) in properties {
            let Value::Object(property) = property else { continue };
            if members(&required).iter().any(|it| it == name) {
                continue;
            }
            if let Some([Value::Object(present), null]) = property.get("anyOf").map(members)
                && null["type"] == "null"
            {
                let mut merged = present.clone();
                property.shift_remove("anyOf");
                merged.append(property);
                merged.retain(|key, value| key != "default" || !value.is_null());
                *property = merged;
            }
        }
    }
    let mut schema = Schema::from(schema);
    RecursiveTransform(hide).transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

/// The JSON types that `schema` admits, or none if it does not say.
pub(crate) fn types_of(schema: &Value) -> Vec<&str> {
    let mut types: Vec<&str> = match &schema["type"] {
        Value::String(kind) => vec![kind],
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        _ if branches(schema).any(|it| types_of(it).is_empty()) => Vec::new(),
        _ => branches(schema).flat_map(types_of).collect(),
    };
    types.sort_unstable();
    types.dedup();
    types
}

/// The strings among which `schema` chooses, if it is such a choice.
pub(crate) fn choices(schema: &Value) -> Vec<String> {
    let values = members(&schema["enum"]).iter().chain(schema.get("const"));
    values.map(|it| it.as_str().map(str::to_owned)).collect::<Option<_>>().unwrap_or_default()
}
