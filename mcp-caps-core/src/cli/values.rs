//! From what someone typed to the JSON that a schema asks for.

use serde_json::Value;

use crate::schema::{Object, types_of};

/// What does not fit stays text, so that the server can say what is wrong with it.
pub(super) fn typed(text: &str, schema: &Value) -> Value {
    let types = types_of(schema);
    let json = serde_json::from_str::<Value>(text).ok();
    match json {
        _ if types.contains(&"string") || schema.is_null() => text.into(),
        Some(json) if json.is_array() || json.is_null() || !types.contains(&"array") => json,
        _ if types.contains(&"array") => vec![typed(text, &schema["items"])].into(),
        _ => text.into(),
    }
}

/// A list can be given as JSON, or item by item under the same name.
pub(super) fn arguments<'a>(
    pairs: impl Iterator<Item = &'a String>,
    schema: &Value,
) -> Result<Object, String> {
    let mut arguments = Object::new();
    for pair in pairs {
        let (name, text) =
            pair.split_once('=').ok_or_else(|| format!("write {pair:?} as NAME=VALUE"))?;
        let its_schema = schema["properties"].get(name).unwrap_or(&Value::Null);
        match (arguments.get_mut(name), typed(text, its_schema)) {
            (None, value) => drop(arguments.insert(name.into(), value)),
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            _ => return Err(format!("{name:?} is given twice, and is no list")),
        }
    }
    Ok(arguments)
}
