//! A schema and a value in words, for a refusal.

use serde_json::Value;

use super::{
    did_you_mean, excerpt,
    shape::{Node, NodeId},
};

pub(super) fn unknown(node: &Node, name: &str) -> String {
    let known: Vec<&str> = node.properties.iter().map(|it| it.0.as_str()).collect();
    match did_you_mean(name, known.iter().copied()) {
        hint if !hint.is_empty() => format!("unknown{hint}"),
        _ if let Some((pattern, _)) = node.patterned.first() => {
            format!("expected a name matching {pattern}")
        }
        _ if known.is_empty() => "unknown (none is expected)".into(),
        _ => format!("unknown (expected {})", known.join(", ")),
    }
}

pub(super) fn expectation(nodes: &[Node], id: NodeId, depth: u8) -> String {
    let node = &nodes[id];
    let inner: Vec<NodeId> =
        [&node.any, &node.one, &node.all].into_iter().flatten().copied().collect();
    let options: Vec<String> = if let Some(values) = &node.values {
        values.iter().map(Value::to_string).collect()
    } else if !inner.is_empty() && depth < 4 {
        inner.iter().map(|it| expectation(nodes, *it, depth + 1)).collect()
    } else if !node.required.is_empty() {
        let member = |name: &String| match node.property(name).map(|id| nodes[id].values.as_deref())
        {
            Some(Some([tag])) => format!("{name} = {tag}"),
            _ => name.clone(),
        };
        let members: Vec<String> = node.required.iter().map(member).collect();
        vec![format!("an object with {}", members.join(" and "))]
    } else {
        node.types.iter().map(|it| it.in_words().to_owned()).collect()
    };
    match options.join(" or ") {
        _ if node.forbidden => "nothing".into(),
        words if words.is_empty() => "a value".into(),
        words => words,
    }
}

pub(super) fn described(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", excerpt(text)),
        Value::Array(_) => "a list".into(),
        Value::Object(members) => {
            let member = |(name, value): (&String, &Value)| match value {
                Value::Object(_) => format!("{}: an object", excerpt(name)),
                _ => format!("{}: {}", excerpt(name), described(value)),
            };
            format!(
                "{{{}}}",
                excerpt(&members.iter().take(8).map(member).collect::<Vec<_>>().join(", "))
            )
        }
        _ => value.to_string(),
    }
}
