//! Whether one schema admits all that another does. In doubt, the answer is no.

use std::cmp::Ordering;

use serde_json::Value;

use super::{members, shape::compare, types_of};

/// A way in which the second schema refuses what the first admits.
pub(crate) struct Exclusion {
    /// Empty at the root.
    pub(crate) path: String,
    pub(crate) keyword: &'static str,
    pub(crate) first: Value,
    pub(crate) second: Value,
}

/// How `second` refuses values that `first` admits. Empty if it admits them all.
pub(crate) fn exclusions(first: &Value, second: &Value) -> Vec<Exclusion> {
    let mut comparison = Comparison { roots: (first, second), open: Vec::new(), found: Vec::new() };
    comparison.compare(first, second, "");
    comparison.found
}

const LOWER_BOUNDS: [&str; 5] =
    ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] =
    ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/// These cannot be ordered, so any change to one counts.
const OPAQUE: [&str; 12] = [
    "x-mcp-header",
    "pattern",
    "format",
    "multipleOf",
    "uniqueItems",
    "patternProperties",
    "propertyNames",
    "allOf",
    "not",
    "if",
    "then",
    "else",
];

struct Comparison<'a> {
    roots: (&'a Value, &'a Value),
    /// The references being compared. Meeting a pair again proves nothing new.
    open: Vec<(&'a Value, &'a Value)>,
    found: Vec<Exclusion>,
}

impl<'a> Comparison<'a> {
    fn note(&mut self, path: &str, keyword: &'static str, first: &Value, second: &Value) {
        let (first, second) = (first.clone(), second.clone());
        self.found.push(Exclusion { path: path.to_owned(), keyword, first, second });
    }

    fn compare(&mut self, first: &'a Value, second: &'a Value, path: &str) {
        let target = |root: &'a Value, schema: &'a Value| {
            root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
        };
        match (target(self.roots.0, first), target(self.roots.1, second)) {
            (None, None) => {}
            (to_first, to_second) => {
                let pair = (to_first.unwrap_or(first), to_second.unwrap_or(second));
                let is_pair = |it: &(&Value, &Value)| {
                    std::ptr::eq(it.0, pair.0) && std::ptr::eq(it.1, pair.1)
                };
                if !self.open.iter().any(is_pair) {
                    self.open.push(pair);
                    self.compare(pair.0, pair.1, path);
                    self.open.pop();
                }
                return;
            }
        }
        if *first == false {
            return;
        }
        if *second == false {
            return self.note(path, "properties", first, second);
        }
        // A branch that is a reference hides its type until it is compared on its own.
        let is_opaque = !alternatives(first).is_empty() && types_of(first).is_empty();
        if !is_opaque && !self.compare_types(first, second, path) {
            return;
        }
        match (alternatives(first), alternatives(second)) {
            ([], []) => self.compare_own(first, second, path),
            ([], options) => {
                self.compare_own(first, second, path);
                self.compare_with_any(first, options, path);
            }
            (forms, options) => {
                let shares_members = first.get("properties").is_some();
                if shares_members || !options.is_empty() {
                    self.compare_own(first, second, path);
                }
                for form in forms {
                    match options {
                        [] if shares_members => {}
                        [] => self.compare(form, second, path),
                        options => self.compare_with_any(form, options, path),
                    }
                }
            }
        }
    }

    /// Reports against the option that comes nearest, unless one admits all of `form`.
    fn compare_with_any(&mut self, form: &'a Value, options: &'a [Value], path: &str) {
        let tagged: Vec<&Value> =
            options.iter().filter(|it| tag(it).is_none() || tag(it) == tag(form)).collect();
        if let (Some(tag), []) = (tag(form), &tagged[..]) {
            return self.note(path, "variant", tag, &Value::Null);
        }
        let options = if tagged.is_empty() { options.iter().collect() } else { tagged };
        let before = std::mem::take(&mut self.found);
        let mut nearest: Option<Vec<Exclusion>> = None;
        // The option that has not changed is the likeliest, and ends the search.
        for option in options.iter().filter(|it| **it == form).chain(&options) {
            self.compare(form, option, path);
            let found = std::mem::take(&mut self.found);
            nearest = nearest.filter(|it| it.len() <= found.len()).or(Some(found));
            if nearest.as_ref().is_some_and(Vec::is_empty) {
                break;
            }
        }
        self.found = before;
        self.found.extend(nearest.unwrap_or_default());
    }

    /// Gives whether every type of `first` is kept. If not, nothing finer is worth comparing.
    fn compare_types(&mut self, first: &Value, second: &Value, path: &str) -> bool {
        let (had, has) = (types_of(first), types_of(second));
        let is_kept =
            |kind: &&str| has.contains(kind) || *kind == "integer" && has.contains(&"number");
        let are_kept = has.is_empty() || !had.is_empty() && had.iter().all(is_kept);
        if !are_kept {
            self.note(path, "type", &had.into(), &has.into());
        }
        are_kept
    }

    fn compare_own(&mut self, first: &'a Value, second: &'a Value, path: &str) {
        let (had, has) = (allowed(first), allowed(second));
        if !has.is_empty() && (had.is_empty() || had.iter().any(|it| !has.contains(it))) {
            self.note(path, "enum", &had.into(), &has.into());
        }
        for (keywords, tighter) in
            [(LOWER_BOUNDS, Ordering::Greater), (UPPER_BOUNDS, Ordering::Less)]
        {
            for keyword in keywords {
                let Some(limit) = second[keyword].as_number() else { continue };
                if first[keyword].as_number().is_none_or(|it| compare(limit, it) == Some(tighter)) {
                    self.note(path, keyword, &first[keyword], &second[keyword]);
                }
            }
        }
        for keyword in OPAQUE {
            if second.get(keyword).is_some_and(|it| *it != first[keyword]) {
                self.note(path, keyword, &first[keyword], &second[keyword]);
            }
        }
        self.compare_items(first, second, path);
        self.compare_members(first, second, path);
    }

    fn compare_items(&mut self, first: &'a Value, second: &'a Value, path: &str) {
        let item =
            |schema: &'a Value, at| schema["prefixItems"].get(at).unwrap_or(&schema["items"]);
        let leading =
            members(&first["prefixItems"]).len().max(members(&second["prefixItems"]).len());
        for at in (0..=leading).filter(|at| !item(second, *at).is_null()) {
            self.compare(item(first, at), item(second, at), &format!("{path}[]"));
        }
    }

    fn compare_members(&mut self, first: &'a Value, second: &'a Value, path: &str) {
        let within =
            |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
        for name in members(&second["required"]).iter().filter_map(Value::as_str) {
            if !members(&first["required"]).iter().any(|it| it == name) {
                self.note(&within(name), "required", &false.into(), &true.into());
            }
        }
        let names = |schema: &'a Value| schema["properties"].as_object().into_iter().flatten();
        let member = |schema: &'a Value, name: &str| {
            schema["properties"].get(name).unwrap_or(&schema["additionalProperties"])
        };
        let added = names(second).filter(|it| first["properties"].get(it.0).is_none());
        for (name, _) in names(first).chain(added).filter(|it| !member(second, it.0).is_null()) {
            self.compare(member(first, name), member(second, name), &within(name));
        }
        if let Some(others) = second.get("additionalProperties") {
            self.compare(&first["additionalProperties"], others, &within("*"));
        }
    }
}

/// The constant member that tells a variant of a tagged enum from the others.
fn tag(variant: &Value) -> Option<&Value> {
    variant["properties"].as_object()?.values().find_map(|member| member.get("const"))
}

fn alternatives(schema: &Value) -> &[Value] {
    members(schema.get("anyOf").unwrap_or(&schema["oneOf"]))
}

fn allowed(schema: &Value) -> Vec<Value> {
    members(&schema["enum"]).iter().chain(schema.get("const")).cloned().collect()
}
