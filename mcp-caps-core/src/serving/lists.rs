//! The four lists, as each revision can carry them.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{
        Annotations, ErrorCode, ListPromptsResult, ListResourceTemplatesResult,
        ListResourcesResult, ListToolsResult, MetaObject, Prompt, PromptArgument, Resource,
        ResourceTemplate, Tool, ToolAnnotations,
    },
};
use serde_json::json;

use super::{
    catalog::Entry,
    engine::{Engine, icons, text, title},
    results::{cache_hints, mime},
};
use crate::{
    handler::{Instance, Origin, Typed},
    manifest::Kind,
    vocabulary::Revision,
};

/// rmcp's list results share their fields but no trait.
macro_rules! page {
    ($engine:ident, $result:ident, $items:expr, $cursor:expr, $revision:expr) => {{
        let (items, next_cursor) = $engine.page($items, $cursor)?;
        let mut page = $result::with_all_items(items);
        page.next_cursor = next_cursor;
        (page.ttl_ms, page.cache_scope) = cache_hints($engine.server.list_ttl, false, $revision);
        (page.result_type, page.meta) = $engine.envelope(None, $revision);
        Ok(page)
    }};
}

impl Engine {
    pub(super) fn list_tools(
        &self,
        cursor: Option<&str>,
        origin: &Origin,
    ) -> Result<ListToolsResult, ErrorData> {
        let revision = origin.revision();
        let own = self.listed(Kind::Tool, origin)?.map(|entry| entry.tool(revision));
        page!(self, ListToolsResult, own.chain(self.unchecked.listed(revision)), cursor, revision)
    }

    pub(super) fn list_prompts(
        &self,
        cursor: Option<&str>,
        origin: &Origin,
    ) -> Result<ListPromptsResult, ErrorData> {
        let revision = origin.revision();
        page!(
            self,
            ListPromptsResult,
            self.listed(Kind::Prompt, origin)?.map(|it| it.prompt(revision)),
            cursor,
            revision
        )
    }

    pub(super) fn list_templates(
        &self,
        cursor: Option<&str>,
        origin: &Origin,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let revision = origin.revision();
        let templates =
            self.listed(Kind::Resource, origin)?.filter(|it| !it.handler.resource.uri.is_fixed());
        page!(
            self,
            ListResourceTemplatesResult,
            templates.map(|it| it.template(revision)),
            cursor,
            revision
        )
    }

    pub(super) async fn list_resources(
        &self,
        cursor: Option<&str>,
        origin: &Origin,
    ) -> Result<ListResourcesResult, ErrorData> {
        let revision = origin.revision();
        let mut resources = Vec::new();
        for entry in self.listed(Kind::Resource, origin)?.collect::<Vec<_>>() {
            if entry.handler.resource.uri.is_fixed() {
                resources.push(entry.resource(revision));
            } else if let Some(list) = entry.shim.instances {
                for instance in self.run_hook(entry, list, Typed::default(), revision).await? {
                    let resource = entry.instance(instance, revision)?;
                    if self.is_readable(&resource.uri) {
                        resources.push(resource);
                    } else {
                        tracing::warn!(
                            uri = resource.uri,
                            "left out an instance that could not be read"
                        );
                    }
                }
            }
        }
        page!(self, ListResourcesResult, resources.into_iter(), cursor, revision)
    }

    /// A method of a capability that is not advertised does not exist.
    pub(super) fn require_kind(&self, kind: Kind) -> Result<(), ErrorData> {
        let advertised = self.advertised(Revision::V2024_11_05);
        let is_served = match kind {
            Kind::Tool => advertised.tools.is_some(),
            Kind::Prompt => advertised.prompts.is_some(),
            Kind::Resource => advertised.resources.is_some(),
            Kind::Background => false,
        };
        is_served.then_some(()).ok_or_else(|| not_served(&format!("{kind}s")))
    }

    fn listed<'a>(
        &'a self,
        kind: Kind,
        origin: &'a Origin,
    ) -> Result<impl Iterator<Item = &'a Arc<Entry>>, ErrorData> {
        self.require_kind(kind)?;
        let hides = self.server.hides_unusable && origin.revision().has_handshake();
        let is_usable =
            |entry: &Entry| origin.negotiation().require(entry.handler.required_needs()).is_ok();
        Ok(self
            .catalog
            .of_kind(kind)
            .filter(move |it| self.hub.is_enabled(it.index) && (!hides || is_usable(it))))
    }

    fn page<T>(
        &self,
        items: impl Iterator<Item = T>,
        cursor: Option<&str>,
    ) -> Result<(Vec<T>, Option<String>), ErrorData> {
        let start = match cursor.filter(|it| !it.is_empty()) {
            None => Some(0),
            Some(cursor) => self.server.page_size.and(cursor.parse::<usize>().ok()),
        };
        let start = start.ok_or_else(|| {
            ErrorData::invalid_params("this cursor did not come from this server", None)
        })?;
        let mut items = items.skip(start);
        let page: Vec<T> =
            items.by_ref().take(self.server.page_size.unwrap_or(usize::MAX)).collect();
        let next_cursor = items.next().map(|_| (start + page.len()).to_string());
        Ok((page, next_cursor))
    }
}

pub(super) fn not_served(what: &str) -> ErrorData {
    ErrorData::new(ErrorCode::METHOD_NOT_FOUND, format!("this server has no {what}"), None)
}

impl Entry {
    pub(super) fn tool(&self, revision: Revision) -> Tool {
        let (handler, options) = (self.handler, self.handler.tool);
        let description = (!handler.description.is_empty()).then_some(handler.description.into());
        let mut tool =
            Tool::new_with_raw(self.name.clone(), description, self.inputs.schema.clone());
        // 2025-03-26 has a title only among the annotations.
        let early_title =
            handler.title.filter(|_| revision < Revision::V2025_06_18).map(Into::into);
        let hints = ToolAnnotations::from_raw(
            early_title,
            options.read_only,
            options.destructive,
            options.idempotent,
            options.open_world,
        );
        tool.annotations = Some(hints)
            .filter(|it| revision >= Revision::V2025_03_26 && *it != ToolAnnotations::new());
        tool.output_schema = self.outputs_on(revision).map(|it| it.schema.clone());
        (tool.title, tool.icons, tool.meta) =
            (title(handler.title, revision), icons(handler.icons, revision), self.listed_meta());
        tool
    }

    pub(super) fn prompt(&self, revision: Revision) -> Prompt {
        let handler = self.handler;
        let arguments = self.inputs.arguments().map(|(name, schema, is_required)| {
            let mut argument = PromptArgument::new(name).with_required(is_required);
            argument.description = schema["description"].as_str().map(Into::into);
            argument
        });
        let mut prompt =
            Prompt::new(&self.name, text(handler.description), Some(arguments.collect()));
        (prompt.title, prompt.icons, prompt.meta) =
            (title(handler.title, revision), icons(handler.icons, revision), self.listed_meta());
        prompt
    }

    fn resource(&self, revision: Revision) -> Resource {
        let handler = self.handler;
        let mut resource = Resource::new(handler.resource.uri.text, &self.name);
        (resource.description, resource.mime_type) =
            (text(handler.description), mime(handler).map(Into::into));
        (resource.title, resource.icons) =
            (title(handler.title, revision), icons(handler.icons, revision));
        (resource.annotations, resource.meta) = (self.annotations(), self.listed_meta());
        resource
    }

    fn template(&self, revision: Revision) -> ResourceTemplate {
        let it = self.resource(revision);
        let mut template = ResourceTemplate::new(it.uri, it.name);
        (template.description, template.mime_type, template.title) =
            (it.description, it.mime_type, it.title);
        (template.icons, template.annotations, template.meta) = (it.icons, it.annotations, it.meta);
        template
    }

    fn instance(&self, instance: Instance, revision: Revision) -> Result<Resource, ErrorData> {
        let mut resource = self.resource(revision);
        resource.uri = self.handler.resource.uri.expand(&instance.values).ok_or_else(|| {
            ErrorData::internal_error(
                format!("`{}` listed an instance with the wrong number of values", self.name),
                None,
            )
        })?;
        resource.name = instance.values.join("/");
        resource.title = title(instance.title.as_deref(), revision);
        resource.description = instance.description.or(resource.description);
        Ok(resource)
    }

    fn annotations(&self) -> Option<Annotations> {
        let options = self.handler.resource;
        let annotations =
            json!({ "audience": options.audience.map(|it| [it]), "priority": options.priority });
        serde_json::from_value(annotations).ok().filter(|it| *it != Annotations::default())
    }

    fn listed_meta(&self) -> Option<MetaObject> {
        (!self.meta.is_empty()).then(|| self.meta.clone().into())
    }
}
