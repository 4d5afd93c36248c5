//! The arguments that have a copy in an HTTP header.

use serde_json::Value;

use super::Object;

pub(crate) struct Mirrored {
    /// What follows `Mcp-Param-`.
    pub(crate) header: String,
    /// The names that lead to the argument.
    pub(crate) path: Vec<String>,
}

/// Each `x-mcp-header` that `properties` alone lead to.
pub(crate) fn mirrored(schema: &Object) -> Vec<Mirrored> {
    let mut all = Vec::new();
    for (name, property) in
        schema.get("properties").and_then(Value::as_object).into_iter().flatten()
    {
        if let Some(header) = property["x-mcp-header"].as_str() {
            all.push(Mirrored { header: header.into(), path: vec![name.clone()] });
        }
        for mut nested in property.as_object().map_or_default(mirrored) {
            nested.path.insert(0, name.clone());
            all.push(nested);
        }
    }
    all
}
