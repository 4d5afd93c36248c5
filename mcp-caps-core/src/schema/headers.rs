//! The arguments that have a copy in an HTTP header.

use schemars::{Schema, transform::transform_subschemas};
use serde_json::Value;

use super::{Object, types_of};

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

/// A client drops a tool that has one wrong `x-mcp-header`.
pub(crate) fn check_mirrored(schema: &Object) -> Result<(), String> {
    fn count(schema: &mut Schema, found: &mut usize) {
        *found += usize::from(schema.get("x-mcp-header").is_some());
        transform_subschemas(&mut |it: &mut Schema| count(it, found), schema);
    }
    let (reachable, mut found) = (mirrored(schema), 0);
    count(&mut schema.clone().into(), &mut found);
    if found > reachable.len() {
        return Err(
            "an `x-mcp-header` must be text, on a member that `properties` alone lead to".into()
        );
    }
    for (at, Mirrored { header, path }) in reachable.iter().enumerate() {
        let first = &schema["properties"][&path[0]];
        let mut types = types_of(path[1..].iter().fold(first, |it, name| &it["properties"][name]));
        types.retain(|it| *it != "null");
        let is_token = |it: u8| it.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&it);
        let problem = if header.is_empty() || !header.bytes().all(is_token) {
            "is not the name of a header"
        } else if reachable[..at].iter().any(|it| it.header.eq_ignore_ascii_case(header)) {
            "is given twice, whatever its case"
        } else if !matches!(types[..], ["string" | "integer" | "boolean"]) {
            "needs a string, an integer or a boolean"
        } else {
            continue;
        };
        return Err(format!("the `x-mcp-header` {header:?} {problem}"));
    }
    Ok(())
}
