//! A handler's schemas, and the step from JSON arguments to typed ones.

use std::sync::Arc;

use schemars::Schema;
use serde_json::{Value, json};

use super::{Argument, Handler, Parameter, Role, Rules, Slot};
use crate::schema::{
    Arguments, Direction, Draft, Object, Problems, Shape, excerpt, hide_optional_nulls, members,
    types_of,
};

pub(crate) struct Inputs {
    pub(crate) schema: Arc<Object>,
    shape: Shape,
    parameters: &'static [Parameter],
    /// What each parameter is when the client leaves it out.
    defaults: Vec<Value>,
}

impl Inputs {
    pub(crate) fn of(handler: &Handler) -> Result<Self, String> {
        let mut draft = Draft::new(Direction::Input);
        let mut root = json!({ "type": "object", "properties": {} });
        let mut defaults = vec![Value::Null; handler.parameters.len()];
        for (parameter, default) in handler.parameters.iter().zip(&mut defaults) {
            let Role::Argument(argument) = parameter.role else { continue };
            let in_context = |problem| format!("argument `{}`: {problem}", parameter.name);
            let schema = describe(parameter, argument, &mut draft).map_err(in_context)?;
            if let Some(given) = schema.get("default").filter(|_| !argument.flatten) {
                let checked = check_default(given, argument, &schema);
                checked.map_err(|error| in_context(format!("its default is wrong: {error}")))?;
                *default = given.clone();
            }
            if !argument.flatten {
                let is_required = schema.get("default").is_none() && !(argument.ty.is_optional)();
                add_member(&mut root, parameter.name, schema, is_required);
            } else if handler.tool.schema.is_none() {
                merge(&mut root, schema).map_err(in_context)?;
            }
        }
        let (shape, schema) = match handler.tool.schema.map(|written| written()) {
            Some(Value::Object(written))
                if written.get("type").is_some_and(|it| it == "object") =>
            {
                require_a_home(&written, handler.parameters)?;
                (Shape::compile(&written)?, written)
            }
            Some(_) => return Err(r#"its `schema` must have "type": "object""#.into()),
            None => {
                let derived = draft.finish(root.try_into().map_err(|error| format!("{error}"))?);
                (Shape::compile(&derived)?, hide_optional_nulls(derived))
            }
        };
        Ok(Self { schema: Arc::new(schema), shape, parameters: handler.parameters, defaults })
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

    /// One slot for each parameter, filled where the parameter is an argument.
    pub(crate) fn bind(&self, arguments: Arguments) -> Result<Vec<Slot>, Problems> {
        let mut arguments = self.shape.mend_arguments(arguments)?;
        let mut problems = Problems::default();
        let mut parse = |argument: Argument, name: &str, value| {
            let parsed = argument.ty.parse(value);
            parsed.map_err(|error| problems.add(name, || excerpt(&error.to_string()))).ok()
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
                    parse(argument, parameter.name, given.unwrap_or_else(|| default.clone()))
                }
                _ => None,
            });
        }
        if let Some((index, argument)) = flattened {
            slots[index] = parse(argument, "", Value::Object(arguments.into()));
        }
        problems.into_result().map(|()| slots)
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
    argument.ty.parse(default.clone()).map_err(|error| error.to_string())?;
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
        return Err("only a struct or a map can be flattened".into());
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
fn require_a_home(written: &Object, parameters: &[Parameter]) -> Result<(), String> {
    if parameters.iter().any(|it| matches!(it.role, Role::Argument(it) if it.flatten)) {
        return Ok(());
    }
    let mut names = written.get("properties").and_then(Value::as_object).into_iter().flatten();
    let is_closed = written.get("additionalProperties").is_some_and(|it| it == false);
    match names.find(|(name, _)| parameters.iter().all(|it| it.name != *name)) {
        Some((name, _)) => Err(format!("its `schema` has `{name}`, but no parameter does")),
        None if is_closed => Ok(()),
        None => Err("its `schema` admits arguments that no parameter takes: add \
            \"additionalProperties\": false, or take them all with `#[arg(flatten)]`"
            .into()),
    }
}

/// The schema of a handler's structured output.
pub(crate) struct Outputs {
    pub(crate) schema: Arc<Object>,
    pub(crate) shape: Shape,
}

impl Outputs {
    /// `None` if the handler returns content, or a value that plain text says as well.
    pub(crate) fn of(handler: &Handler) -> Result<Option<Self>, String> {
        let mut draft = Draft::new(Direction::Output);
        let Some(root) = handler.code.output_schema(&mut draft.generator) else { return Ok(None) };
        let types = types_of(root.as_value());
        if !types.is_empty() && !types.iter().any(|it| matches!(*it, "object" | "array")) {
            return Ok(None);
        }
        let schema = draft.finish(root);
        Ok(Some(Self { shape: Shape::compile(&schema)?, schema: Arc::new(schema) }))
    }

    /// Before 2026-07-28, only an object can be structured output.
    pub(crate) fn is_object(&self) -> bool {
        self.schema.get("type").is_some_and(|it| it == "object")
    }
}
