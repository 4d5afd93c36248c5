//! A server's handlers, ready to be found and called.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::entry::Entry;
use crate::{
    manifest::{Kind, Manifest, SetupError},
    schema::Object,
    uri::{Matcher, Routes, normal_form},
};

pub(crate) struct Catalog {
    pub(crate) entries: Vec<Arc<Entry>>,
    tools: HashMap<String, usize>,
    prompts: HashMap<String, usize>,
    methods: HashMap<String, usize>,
    notifications: HashMap<String, usize>,
    /// Fixed resources and templates alike, by their text.
    resources: HashMap<String, usize>,
    /// Fixed resources by their normal form.
    equivalents: HashMap<String, usize>,
    templates: Routes,
    pub(super) has_private_resources: bool,
    /// Those that its handlers take.
    pub(super) scopes: BTreeSet<&'static str>,
}

impl Catalog {
    pub(super) fn new(manifest: &Manifest) -> Result<Self, SetupError> {
        let mut catalog = Self {
            entries: Vec::new(),
            tools: HashMap::new(),
            prompts: HashMap::new(),
            methods: HashMap::new(),
            notifications: HashMap::new(),
            resources: HashMap::new(),
            equivalents: HashMap::new(),
            templates: Routes::default(),
            has_private_resources: false,
            scopes: BTreeSet::new(),
        };
        for section in manifest.sections().into_iter().map(Arc::new) {
            for (name, handler) in section.handlers() {
                Entry::new(catalog.entries.len(), &name, handler, &section, None)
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
            Kind::Tool if entry.is_family() => None,
            Kind::Tool => self.tools.insert(entry.name.clone(), entry.index),
            Kind::Prompt => self.prompts.insert(entry.name.clone(), entry.index),
            Kind::Resource => self.resources.insert(template.text.into(), entry.index),
            Kind::Method => self.methods.insert(entry.name.clone(), entry.index),
            Kind::Notification => self.notifications.insert(entry.name.clone(), entry.index),
            Kind::Background => None,
        };
        self.has_private_resources |= entry.handler.kind == Kind::Resource && entry.is_guarded();
        self.scopes.extend(entry.handler.required_scopes().chain(entry.handler.optional_scopes()));
        self.entries.push(Arc::new(entry));
        twin.map_or(Ok(()), |_| Err("it is declared twice".into()))
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().filter(move |entry| entry.handler.kind == kind && !entry.is_family())
    }

    /// A handler by name, or a resource by the text of its URI or template.
    pub(super) fn named(&self, kind: Kind, name: &str) -> Option<&Arc<Entry>> {
        let index = match kind {
            Kind::Tool => &self.tools,
            Kind::Prompt => &self.prompts,
            Kind::Resource => &self.resources,
            Kind::Method => &self.methods,
            Kind::Notification => &self.notifications,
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
