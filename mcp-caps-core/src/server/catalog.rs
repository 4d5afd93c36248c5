//! A server's handlers, ready to be found and called.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use crate::{
    handler::{Clearance, Shim},
    manifest::{Handler, Inputs, Kind, Manifest, Outputs, Role, Section, SetupError},
    schema::{Object, types_of},
    uri::{Matcher, Routes, Takes, normal_form},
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
    /// It has nothing to say before its result, and so needs no `CallState` and no driver.
    pub(super) is_silent: bool,
    pub(super) clearance: Clearance,
    /// What it gives can depend on who is calling.
    pub(super) is_private: bool,
    /// How it stands in its list on each revision, as JSON.
    pub(super) listed: [OnceLock<Box<str>>; Revision::ALL.len()],
}

pub(crate) struct Catalog {
    pub(super) entries: Vec<Arc<Entry>>,
    tools: HashMap<String, usize>,
    prompts: HashMap<String, usize>,
    /// Fixed resources and templates alike, by their text.
    resources: HashMap<String, usize>,
    /// Fixed resources by their normal form.
    equivalents: HashMap<String, usize>,
    templates: Routes,
    pub(super) has_private_resources: bool,
}

impl Entry {
    fn new(
        index: usize,
        name: &str,
        handler: &'static Handler,
        section: &Arc<Section>,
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
        let inputs = Inputs::of(handler)?;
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
        let roles = || handler.parameters.iter().map(|it| it.role);
        let is_silent = |role| {
            matches!(
                role,
                Role::Argument(_) | Role::Caller { .. } | Role::Scope { required: true, .. }
            )
        };
        Ok(Self {
            index,
            name: name.to_owned(),
            handler,
            shim,
            section: section.clone(),
            inputs,
            outputs: if handler.kind == Kind::Tool { Outputs::of(handler)? } else { None },
            meta: rmcp::model::object(meta),
            is_silent: roles().all(is_silent),
            clearance: Clearance::of(roles()),
            is_private: roles().any(Role::sees_caller),
            listed: Default::default(),
        })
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

impl Catalog {
    pub(super) fn new(manifest: &Manifest) -> Result<Self, SetupError> {
        let mut catalog = Self {
            entries: Vec::new(),
            tools: HashMap::new(),
            prompts: HashMap::new(),
            resources: HashMap::new(),
            equivalents: HashMap::new(),
            templates: Routes::default(),
            has_private_resources: false,
        };
        for section in manifest.sections().into_iter().map(Arc::new) {
            for (name, handler) in section.handlers() {
                Entry::new(catalog.entries.len(), &name, handler, &section)
                    .and_then(|entry| catalog.add(entry))
                    .map_err(|problem| {
                        SetupError(format!("{} `{name}`: {problem}", handler.kind))
                    })?;
            }
        }
        let mut templates = Vec::new();
        for entry in catalog.entries.iter().filter(|it| it.handler.kind == Kind::Resource) {
            let options = entry.handler.resource;
            if options.uri.is_fixed() {
                catalog.equivalents.entry(normal_form(options.uri.text)).or_insert(entry.index);
            } else {
                let matcher =
                    Matcher::new(options.uri, !options.any_path, |name| entry.takes(name));
                templates.push((entry.index, matcher));
            }
        }
        catalog.templates = Routes::new(templates);
        Ok(catalog)
    }

    fn add(&mut self, entry: Entry) -> Result<(), String> {
        let template = entry.handler.resource.uri;
        let twin = match entry.handler.kind {
            Kind::Tool => self.tools.insert(entry.name.clone(), entry.index),
            Kind::Prompt => self.prompts.insert(entry.name.clone(), entry.index),
            Kind::Resource => self.resources.insert(template.text.into(), entry.index),
            Kind::Background => None,
        };
        self.has_private_resources |= entry.handler.kind == Kind::Resource && entry.is_guarded();
        self.entries.push(Arc::new(entry));
        twin.map_or(Ok(()), |_| Err("it is declared twice".into()))
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().filter(move |entry| entry.handler.kind == kind)
    }

    /// A tool or prompt by name, or a resource by the text of its URI or template.
    pub(super) fn named(&self, kind: Kind, name: &str) -> Option<&Arc<Entry>> {
        let index = match kind {
            Kind::Tool => &self.tools,
            Kind::Prompt => &self.prompts,
            Kind::Resource => &self.resources,
            Kind::Background => return None,
        };
        index.get(name).map(|at| &self.entries[*at])
    }

    /// The handler that serves `uri`, and the values of its variables.
    pub(super) fn serving(&self, uri: &str) -> Option<(&Arc<Entry>, Result<Object, String>)> {
        let exact = self.named(Kind::Resource, uri).filter(|it| it.handler.resource.uri.is_fixed());
        match exact.or_else(|| Some(&self.entries[*self.equivalents.get(&normal_form(uri))?])) {
            Some(entry) => Some((entry, Ok(Object::new()))),
            None => self.templates.find(uri).map(|(at, variables)| (&self.entries[at], variables)),
        }
    }
}
