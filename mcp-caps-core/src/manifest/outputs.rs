//! A tool's structured output.

use serde_json::Value;

use super::Handler;
use crate::{
    schema::{Direction, Draft, Object, Shape, listed, types_of},
    vocabulary::Revision,
};

pub(crate) struct Outputs {
    pub(crate) schema: Object,
    pub(crate) shape: Shape,
    /// A number or a boolean, which plain text says as well.
    pub(super) is_scalar: bool,
}

/// How a revision carries the output.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carried {
    AsItIs,
    /// As the member `result` of an object.
    Wrapped,
}

impl Outputs {
    /// `None` if the handler returns content, text or nothing.
    pub(crate) fn of(handler: &Handler) -> Result<Option<Self>, String> {
        let mut draft = Draft::new(Direction::Output);
        let Some(root) = handler.code.output_schema(&mut draft.generator) else { return Ok(None) };
        let types = types_of(root.as_value());
        let has_only =
            |only: &[&str]| !types.is_empty() && types.iter().all(|it| only.contains(it));
        if has_only(&["string", "null"]) {
            return Ok(None);
        }
        let is_scalar = has_only(&["string", "null", "integer", "number", "boolean"]);
        let schema = draft.finish(root);
        Ok(Some(Self { shape: Shape::compile(&schema)?, schema, is_scalar }))
    }

    pub(crate) fn written(schema: &Value) -> Result<Self, String> {
        let schema = schema.as_object().ok_or("its output schema must be a JSON object")?.clone();
        Ok(Self { shape: Shape::compile(&schema)?, schema, is_scalar: false })
    }

    /// Before 2026-07-28, structured output must be an object. Some hosts parse the text of a
    /// result that has none, and then fail the call if that is no object.
    pub(crate) fn carried_on(&self, revision: Revision) -> Option<Carried> {
        let is_object = self.schema.get("type").is_some_and(|it| it == "object");
        match revision {
            _ if !revision.has_structured_output() => None,
            _ if revision.wraps_output() && !is_object => Some(Carried::Wrapped),
            _ => (!self.is_scalar).then_some(Carried::AsItIs),
        }
    }

    pub(crate) fn listed(&self, revision: Revision) -> Option<Object> {
        let (carried, schema) = (self.carried_on(revision)?, listed::for_hosts(&self.schema));
        Some(if carried == Carried::Wrapped { listed::wrapped(schema) } else { schema })
    }
}
