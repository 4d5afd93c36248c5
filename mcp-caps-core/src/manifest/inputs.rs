//! A handler's input schema, and the step from JSON arguments to typed ones.

use std::sync::Arc;

use schemars::Schema;
use serde_json::{Value, json};

use super::{Argument, Handler, Parameter, Role, Rules, Slot};
use crate::schema::{
    Arguments, Direction, Draft, Object, Problems, Shape, check_mirrored, hide_optional_nulls,
    is_near_miss,
    listed::{self, ALIASES},
    members, mirrored, types_of,
};

pub(crate) struct Inputs {
    pub(crate) schema: Arc<Object>,
    shape: Shape,
    parameters: &'static [Parameter],
    /// What each parameter is when the client leaves it out.
    defaults: Vec<Value>,
    /// Each former name of an argument, with its present one.
    aliases: Vec<(String, &'static str)>,
    is_hand_written: bool,
}

/// Names that hosts add to a call by themselves, beside those that begin with `_`.
const ADDED_BY_HOSTS: [&str; 2] = ["wait_for_previous", "toolCallId"];
/// n8n adds these too, but a model could mean something by them, so they count only beside its id.
const ADDED_WITH_TOOL_CALL_ID: [&str; 4] = ["tool", "action", "sessionId", "chatInput"];

impl Inputs {
    pub(crate) fn of(handler: &Handler) -> Result<Self, String> {
        Self::with_schema(handler, handler.tool.schema.map(|written| written()))
    }

    /// With a hand-written schema, or else the one that the parameters give.
    pub(crate) fn with_schema(handler: &Handler, written: Option<Value>) -> Result<Self, String> {
        let is_hand_written = written.is_some();
        let mut draft = Draft::new(Direction::Input);
        let mut root = json!({ "type": "object", "properties": {} });
        let mut defaults = vec![Value::Null; handler.parameters.len()];
        let (mut aliases, mut flattened) = (Vec::new(), None);
        for (parameter, default) in handler.parameters.iter().zip(&mut defaults) {
            let Role::Argument(argument) = parameter.role else { continue };
            let in_context = |problem| format!("argument `{}`: {problem}", parameter.name);
            let schema = describe(parameter, argument, &mut draft).map_err(in_context)?;
            if let Some(given) = schema.get("default").filter(|_| !argument.flatten) {
                let checked = check_default(given, argument, &schema);
                checked.map_err(|error| in_context(format!("its default is wrong: {error}")))?;
                *default = given.clone();
            }
            let former =
                schema.get(ALIASES).map_or(&[][..], members).iter().filter_map(Value::as_str);
            aliases.extend(former.map(|it| (it.to_owned(), parameter.name)));
            if !argument.flatten {
                let is_required = schema.get("default").is_none() && !(argument.ty.is_optional)();
                add_member(&mut root, parameter.name, schema, is_required);
            } else if !is_hand_written {
                merge(&mut root, schema).map_err(in_context)?;
            } else {
                flattened = Some(schema);
            }
        }
        let (shape, schema) = match written {
            Some(Value::Object(written))
                if written.get("type").is_some_and(|it| it == "object") =>
            {
                require_a_home(&written, handler.parameters, flattened.as_ref())?;
                (Shape::compile(&written)?, written)
            }
            Some(_) => return Err(r#"its `schema` must have "type": "object""#.into()),
            None => {
                let derived = draft.finish(root.try_into().map_err(|error| format!("{error}"))?);
                (Shape::compile(&derived)?, hide_optional_nulls(derived))
            }
        };
        if is_hand_written || !mirrored(&schema).is_empty() {
            check_mirrored(&schema)?;
        }
        if let Some((alias, _)) =
            aliases.iter().find(|alias| shape.declared().any(|it| it == alias.0))
        {
            return Err(format!("the alias `{alias}` is the name of another argument"));
        }
        let (schema, parameters) = (Arc::new(schema), handler.parameters);
        Ok(Self { schema, shape, parameters, defaults, aliases, is_hand_written })
    }

    /// The schema as it stands in a list of tools.
    pub(crate) fn listed(&self) -> Arc<Object> {
        match self.is_hand_written {
            true => self.schema.clone(),
            false => listed::with_plain_root(listed::for_hosts(&self.schema)).into(),
        }
    }

    /// Drops what a host has added, where the call would otherwise be refused for it.
    pub(crate) fn drop_additions(&self, arguments: &mut Arguments, more: &[String]) {
        let has_id = arguments.get("toolCallId").is_some();
        arguments.retain(|name, value| {
            let is_added = name.starts_with('_')
                || ADDED_BY_HOSTS.contains(&name)
                || has_id && ADDED_WITH_TOOL_CALL_ID.contains(&name)
                || more.iter().any(|it| it == name);
            let is_meant = || {
                let mut known = self.shape.declared().chain(self.aliases.iter().map(|it| &*it.0));
                known.any(|it| is_near_miss(name, it))
            };
            !is_added || is_meant() || !self.shape.refuses_undeclared(name, value)
        });
    }

    /// Each argument's name and schema, and whether it is required.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&str, &Value, bool)> {
        let required = self.schema.get("required").map_or(&[][..], members);
        let properties = self.schema.get("properties").and_then(Value::as_object);
        properties
            .into_iter()
            .flatten()
            .map(|(name, schema)| (name.as_str(), schema, required.iter().any(|it| it == name)))
    }

    pub(crate) fn default_of(&self, name: &str) -> &Value {
        let at = self.parameters.iter().position(|it| it.name == name);
        at.map_or(&Value::Null, |at| &self.defaults[at])
    }

    /// Holds the arguments to the schema, and mends them as far as it can.
    pub(crate) fn mend(&self, arguments: &mut Arguments) -> Result<(), Problems> {
        self.rename(arguments)?;
        self.shape.mend_arguments(arguments)
    }

    /// From mended arguments, one slot for each parameter, filled where that is an argument.
    pub(crate) fn typed(&self, mut arguments: Arguments) -> Result<Vec<Slot>, Problems> {
        let mut problems = Problems::default();
        let mut settle = |name: &str, parsed: Result<_, String>| {
            parsed.map_err(|error| problems.add(name, || error)).ok()
        };
        let mut slots = Vec::with_capacity(self.parameters.len());
        let mut flattened = None;
        for (parameter, default) in self.parameters.iter().zip(&self.defaults) {
            slots.push(match parameter.role {
                Role::Argument(argument) if argument.flatten => {
                    flattened = Some((slots.len(), argument));
                    None
                }
                Role::Argument(argument) => {
                    let given = arguments.take(parameter.name).filter(|it| !it.is_null());
                    let is_empty = given.as_ref().is_some_and(|it| it == "");
                    let parsed = argument.ty.parse(given.unwrap_or_else(|| default.clone()));
                    // The schema of a type such as a UUID does not say that it cannot be empty.
                    let absent = || is_empty.then(|| argument.ty.parse(default.clone()).ok())?;
                    settle(parameter.name, parsed.or_else(|error| absent().ok_or(error)))
                }
                _ => None,
            });
        }
        if let Some((index, argument)) = flattened {
            slots[index] = settle("", argument.ty.parse(Value::Object(arguments.into())));
        }
        problems.into_result().map(|()| slots)
    }

    fn rename(&self, arguments: &mut Arguments) -> Result<(), Problems> {
        let mut problems = Problems::default();
        for (alias, name) in &self.aliases {
            let Some(value) = arguments.take(alias).filter(|it| !it.is_null()) else { continue };
            match arguments.take(name).filter(|it| !it.is_null() && it != "") {
                Some(given) if value == "" || value == given => arguments.push(name, given),
                Some(_) => {
                    problems.add(alias, || format!("is another name for `{name}`: give only one"));
                }
                None => arguments.push(name, value),
            }
        }
        problems.into_result()
    }
}

fn describe(
    parameter: &Parameter,
    argument: Argument,
    draft: &mut Draft,
) -> Result<Schema, String> {
    let mut schema = (argument.ty.schema)(&mut draft.generator);
    if !parameter.description.is_empty() {
        schema.insert("description".into(), parameter.description.into());
    }
    if let Some(declare) = argument.rules {
        let mut rules = Rules::default();
        declare(&mut rules);
        rules.apply(&mut schema)?;
    }
    Ok(schema)
}

fn check_default(default: &Value, argument: Argument, schema: &Schema) -> Result<(), String> {
    argument.ty.parse(default.clone())?;
    // The schema of a recursive type does not compile apart from its root, and has no rules.
    let shape = schema.as_object().and_then(|it| Shape::compile(it).ok());
    shape.map_or(Ok(()), |it| it.verify(&mut default.clone()).map_err(|it| it.to_string()))
}

fn add_member(root: &mut Value, name: &str, schema: impl Into<Value>, is_required: bool) {
    root["properties"][name] = schema.into();
    if is_required {
        match &mut root["required"] {
            Value::Array(required) => required.push(name.into()),
            none => *none = json!([name]),
        }
    }
}

/// Makes the fields of a flattened struct members of `root`.
fn merge(root: &mut Value, fields: Schema) -> Result<(), String> {
    let fields = fields.to_value();
    if fields == true {
        root["additionalProperties"] = json!({});
        return Ok(());
    }
    if types_of(&fields) != ["object"] {
        return Err("only a struct, a tagged enum or a map can be flattened: for an `Option`, use `#[serde(flatten)]` inside a struct".into());
    }
    for (name, schema) in fields["properties"].as_object().into_iter().flatten() {
        if root["properties"].get(name).is_some() {
            return Err(format!("its field `{name}` has the name of another argument"));
        }
        add_member(
            root,
            name,
            schema.clone(),
            members(&fields["required"]).iter().any(|it| it == name),
        );
    }
    for keyword in [
        "additionalProperties",
        "unevaluatedProperties",
        "patternProperties",
        "oneOf",
        "anyOf",
        "allOf",
    ] {
        if let Some(value) = fields.get(keyword) {
            root[keyword] = value.clone();
        }
    }
    Ok(())
}

/// A hand-written schema must not admit an argument that no parameter would receive.
fn require_a_home(
    written: &Object,
    parameters: &[Parameter],
    flattened: Option<&Schema>,
) -> Result<(), String> {
    const OPEN: [&str; 5] =
        ["additionalProperties", "patternProperties", "oneOf", "anyOf", "allOf"];
    let fields = match flattened.map(|it| (it, it.get("properties"))) {
        Some((schema, Some(fields))) if OPEN.iter().all(|it| schema.get(*it).is_none()) => fields,
        Some(_) => return Ok(()),
        None => &Value::Null,
    };
    let has_home =
        |name: &str| fields.get(name).is_some() || parameters.iter().any(|it| it.name == name);
    let mut names = written.get("properties").and_then(Value::as_object).into_iter().flatten();
    let is_closed = written.get("additionalProperties").is_some_and(|it| it == false);
    match names.find(|(name, _)| !has_home(name)) {
        Some((name, _)) => {
            Err(format!("its `schema` has `{name}`, but no parameter or field does"))
        }
        None if is_closed || flattened.is_some() => Ok(()),
        None => Err("its `schema` admits arguments that no parameter takes: add \
            \"additionalProperties\": false, or take them all with `#[arg(flatten)]`"
            .into()),
    }
}
