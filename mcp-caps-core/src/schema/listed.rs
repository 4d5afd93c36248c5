//! What a list says of a derived schema, where hosts cannot take the whole truth. Calls are still
//! held to the schema itself, and so is `diff`.

use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde_json::{Value, json};

use super::{Object, members, publish::BRANCHES};

/// Names the former names of an argument, in a saved manifest.
pub(crate) const ALIASES: &str = "x-aliases";

pub(crate) fn for_hosts(schema: &Object) -> Object {
    let mut schema = Schema::from(schema.clone());
    RecursiveTransform(give_items).transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

/// Some hosts refuse a list with no `items`, and others take it for a list of strings.
fn give_items(schema: &mut Schema) {
    schema.remove(ALIASES);
    if schema.get("type").is_some_and(|it| it == "array") && schema.get("items").is_none() {
        let items = any_of(schema.get("prefixItems").map_or(&[][..], members).iter());
        schema.insert("items".into(), items);
    }
}

/// One schema for all of `options`, which is one list of constants if they are all constants.
fn any_of<'a>(options: impl Iterator<Item = &'a Value>) -> Value {
    let mut distinct: Vec<&Value> = Vec::new();
    options.for_each(|it| distinct.extend((!distinct.contains(&it)).then_some(it)));
    let constants: Option<Vec<_>> = distinct.iter().map(|it| it["const"].as_str()).collect();
    match (&distinct[..], constants) {
        ([], _) => json!({}),
        (_, Some(constants)) => json!({ "type": "string", "enum": constants }),
        ([only], _) => (*only).clone(),
        _ => json!({ "anyOf": distinct }),
    }
}

/// Some model APIs refuse a union at the root. Its variants' members become the root's own, and a
/// description says which go together.
pub(crate) fn with_plain_root(root: Object) -> Object {
    if !BRANCHES.iter().any(|key| root.contains_key(*key)) {
        return root;
    }
    let root = Value::from(root);
    let mut parts = Vec::new();
    collect(&root, &mut parts);
    let mut plain = root.clone();
    for name in parts.iter().flat_map(|it| it["properties"].as_object()).flat_map(Object::keys) {
        let options = parts.iter().filter_map(|it| it["properties"].get(name));
        plain["properties"][name] = any_of(options.filter(|it| **it != json!({})));
    }
    plain["required"] = required(&root).into();
    for variant in parts.iter().skip(1).filter(|it| it.get("properties").is_some()) {
        describe(variant, &mut plain);
    }
    let mut plain: Object = plain.as_object_mut().map_or_default(std::mem::take);
    plain.retain(|key, value| !BRANCHES.contains(&&**key) && *value != json!([]));
    plain
}

fn collect<'a>(schema: &'a Value, parts: &mut Vec<&'a Value>) {
    parts.push(schema);
    BRANCHES.iter().flat_map(|key| members(&schema[key])).for_each(|it| collect(it, parts));
}

/// What every variant requires.
fn required(schema: &Value) -> Vec<Value> {
    let mut all = members(&schema["required"]).to_vec();
    all.extend(members(&schema["allOf"]).iter().flat_map(required));
    for key in ["oneOf", "anyOf"] {
        let variants = members(&schema[key]).iter().map(required);
        let common =
            variants.reduce(|all, next| all.into_iter().filter(|it| next.contains(it)).collect());
        all.extend(common.unwrap_or_default());
    }
    all
}

/// Adds a line to the description of the variant's tag, or of the root if it has none.
fn describe(variant: &Value, root: &mut Value) {
    let own =
        variant["properties"].as_object().into_iter().flatten().filter(|it| *it.1 != json!({}));
    let (tags, fields): (Vec<_>, Vec<_>) = own.partition(|it| it.1["const"].is_string());
    let is_required = |name: &str| members(&variant["required"]).iter().any(|it| it == name);
    let fields: Vec<_> = fields
        .iter()
        .map(|(name, _)| format!("`{name}`{}", if is_required(name) { "" } else { " (optional)" }))
        .collect();
    let fields = if fields.is_empty() { "nothing more".into() } else { fields.join(", ") };
    let (described, mut line) = match tags.first() {
        Some((name, tag)) => {
            (&mut root["properties"][name], format!("{} takes {fields}.", tag["const"]))
        }
        None if variant.get("required").is_none() => return,
        None => (root, format!("One choice is {fields}.")),
    };
    line.extend(variant["description"].as_str().map(|it| format!(" {it}")));
    let before = described["description"].as_str().map_or_default(|it| format!("{it}\n"));
    described["description"] = (before + &line).into();
}

/// Before 2026-07-28, structured output must be an object.
pub(crate) fn wrapped(mut schema: Object) -> Object {
    let definitions = schema.shift_remove_entry("$defs");
    let wrapper =
        json!({ "type": "object", "properties": { "result": schema }, "required": ["result"] });
    let Value::Object(mut wrapper) = wrapper else { unreachable!("it is an object") };
    wrapper.extend(definitions);
    wrapper
}
