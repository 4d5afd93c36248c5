//! One handler, with all that can be worked out before a call.

use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::reporter::Reporter;
use crate::{
    handler::{Clearance, Error, Shim, ToolSpec},
    manifest::{Handler, Icon, Inputs, Kind, Outputs, Role, Section, ToolOptions},
    schema::{Object, Problems, mirrored, types_of},
    uri::Takes,
    vocabulary::{Capability, Revision},
};

pub(crate) struct Entry {
    /// Its place in the catalog, and so in the hub's switches.
    pub(super) index: usize,
    pub(crate) name: String,
    pub(crate) handler: &'static Handler,
    pub(super) shim: Shim,
    pub(super) section: Arc<Section>,
    pub(super) inputs: Inputs,
    pub(super) outputs: Option<Outputs>,
    pub(super) meta: Object,
    /// Which of its handler's run-time tools it is.
    pub(super) spec: Option<ToolSpec>,
    /// It takes a parameter of the author's own.
    pub(super) has_own: bool,
    /// Something is awaited before its body, or beside it.
    pub(super) has_stages: bool,
    pub(super) reads_meta: bool,
    /// It has nothing to say before its result, and so needs no `CallState` and no driver.
    pub(super) is_silent: bool,
    pub(super) clearance: Clearance,
    /// What it gives can depend on who is calling.
    pub(super) is_private: bool,
    /// How it stands in its list on each revision, as JSON.
    pub(super) listed: [OnceLock<Box<str>>; Revision::ALL.len()],
}

impl Entry {
    pub(super) fn new(
        index: usize,
        name: &str,
        handler: &'static Handler,
        section: &Arc<Section>,
        spec: Option<&ToolSpec>,
    ) -> Result<Self, String> {
        if handler.kind != Kind::Tool && handler.uses(Capability::Tasks) {
            return Err("only a tool can run as a task: remove the `Tasks` guard".into());
        }
        if handler.tool.manual_task && !handler.uses(Capability::Tasks) {
            return Err("`manual_task` needs a `&Tasks` or `&Maybe<Tasks>` parameter".into());
        }
        if handler.kind == Kind::Tool && name.len() > 128 {
            return Err("with its prefix the name is longer than 128 characters".into());
        }
        Icon::check_all(handler.icons)?;
        if let Some(Err(error)) = handler.resource.modified.map(str::parse::<jiff::Timestamp>) {
            return Err(format!("write `modified` as in \"2026-07-28T09:00:00Z\": {error}"));
        }
        let roles = || handler.parameters.iter().map(|it| it.role);
        if !handler.tool.has_list && roles().any(|it| matches!(it, Role::Spec)) {
            return Err("only a tool with `list = ..` can take `&ToolSpec`".into());
        }
        let inputs = spec.map_or_else(
            || Inputs::of(handler),
            |it| Inputs::with_schema(handler, Some(it.input_schema.clone())),
        )?;
        let outputs = match spec.and_then(|it| it.output_schema.as_ref()) {
            Some(written) => Some(Outputs::written(written)?),
            None if handler.kind == Kind::Tool => Outputs::of(handler)?,
            None => None,
        };
        let is_one_of =
            |schema: &Value, types: &[&str]| types_of(schema).iter().any(|it| types.contains(it));
        let is_nested = |it: &Value| {
            is_one_of(it, &["object"]) || is_one_of(&it["items"], &["array", "object"])
        };
        if let Some((name, ..)) =
            inputs.arguments().find(|it| handler.kind == Kind::Resource && is_nested(it.1))
        {
            return Err(format!(
                "a URI can hold only plain values and lists of them, and `{name}` is neither: take a `String`"
            ));
        }
        let mut meta = handler.meta.map_or(serde_json::json!({}), |meta| meta());
        if !meta.is_object() || !(meta["ui"].is_object() || meta["ui"].is_null()) {
            return Err("its `meta`, and any `ui` within it, must be a JSON object".into());
        }
        if let Some(app) = handler.tool.app {
            meta["ui"]["resourceUri"] = app.into();
        }
        let shim: Shim =
            *handler.code.shim().downcast().map_err(|_| "it was not made by the macros")?;
        let has_own = roles().any(|it| matches!(it, Role::Own(_)));
        let is_silent = |role| {
            matches!(
                role,
                Role::Argument(_)
                    | Role::Spec
                    | Role::Caller { .. }
                    | Role::Scope { required: true, .. }
            )
        };
        Ok(Self {
            index,
            name: name.to_owned(),
            handler,
            shim,
            section: section.clone(),
            inputs,
            outputs,
            spec: spec.cloned(),
            has_own,
            has_stages: has_own || handler.timeout_secs.is_some() || handler.tool.confirm.is_some(),
            reads_meta: has_own || roles().any(|it| matches!(it, Role::Session)),
            meta: rmcp::model::object(meta),
            is_silent: roles().all(is_silent),
            clearance: Clearance::of(roles()),
            is_private: roles().any(Role::sees_caller),
            listed: Default::default(),
        })
    }

    /// Whether it serves run-time tools, and is none itself.
    pub(crate) fn is_family(&self) -> bool {
        self.handler.tool.has_list && self.spec.is_none()
    }

    pub(super) fn for_spec(&self, spec: &ToolSpec) -> Result<Self, String> {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
        if spec.name().is_empty() || !spec.name().chars().all(is_allowed) {
            return Err("a tool's name is made of ASCII letters, digits, `_`, `-` and `.`".into());
        }
        let name = format!("{}{}", self.section.prefix, spec.name());
        let entry = Self::new(self.index, &name, self.handler, &self.section, Some(spec))?;
        // Headers are compared with the body before the tool is known.
        mirrored(&entry.inputs.schema)
            .is_empty()
            .ok_or("a run-time tool cannot have `x-mcp-header`")?;
        Ok(entry)
    }

    pub(super) fn hints(&self) -> ToolOptions {
        self.spec.as_ref().map_or(*self.handler.tool, |it| it.over(self.handler.tool))
    }

    pub(super) fn reporter(&self) -> Reporter<'_> {
        Reporter { name: &self.name, section: &self.section }
    }

    pub(super) fn wrong_arguments(&self, problems: &Problems) -> Error {
        Error::invalid_arguments(format!("invalid arguments for `{}`: {problems}", self.name))
    }

    /// Whether a subscription to it is checked.
    pub(super) fn is_guarded(&self) -> bool {
        self.is_private || self.shim.watching.is_some()
    }

    /// What the parameter behind a variable of its URI takes.
    pub(super) fn takes(&self, variable: &str) -> Takes {
        let argument = self.inputs.arguments().find(|it| it.0 == variable);
        Takes {
            is_list: argument.is_some_and(|it| types_of(it.1).contains(&"array")),
            is_required: argument.is_none_or(|it| it.2),
        }
    }
}
