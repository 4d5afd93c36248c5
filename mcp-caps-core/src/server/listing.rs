//! How a handler stands in a list, as each revision can carry it.

use rmcp::model::{
    Annotations, Icon, MetaObject, Prompt, PromptArgument, Resource, ResourceTemplate, Tool,
    ToolAnnotations,
};
use serde_json::json;

use super::{entry::Entry, results::mime};
use crate::{
    handler::{Instance, timestamp},
    manifest::{self, Kind},
    vocabulary::Revision,
    wire::{ErrorData, json_text},
};

pub(super) fn text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

pub(super) fn title(title: Option<&str>, revision: Revision) -> Option<String> {
    title.filter(|_| revision.has_titles()).map(Into::into)
}

pub(super) fn icons(sources: &[manifest::Icon<'_>], revision: Revision) -> Option<Vec<Icon>> {
    let is_shown = revision.has_icons() && !sources.is_empty();
    is_shown.then(|| sources.iter().map(manifest::Icon::listed).collect())
}

impl Entry {
    pub(super) fn listed(&self, revision: Revision) -> &str {
        self.listed[revision as usize].get_or_init(|| {
            Box::from(match self.handler.kind {
                Kind::Tool => json_text(&self.tool(revision)),
                Kind::Prompt => json_text(&self.prompt(revision)),
                _ if self.handler.resource.uri.is_fixed() => json_text(&self.resource(revision)),
                _ => json_text(&self.template(revision)),
            })
        })
    }

    pub(crate) fn tool(&self, revision: Revision) -> Tool {
        let (handler, spec) = (self.handler, self.spec.as_ref());
        let options = self.hints();
        let own_title = spec.map_or(handler.title, |it| it.title.as_deref());
        // Some hosts refuse a tool that has no description.
        let description = text(spec.map_or(handler.description, |it| &it.description))
            .or(own_title.map(Into::into));
        let description = Some(description.unwrap_or_else(|| self.name.clone()).into());
        let mut tool = Tool::new_with_raw(self.name.clone(), description, self.inputs.listed());
        // 2025-03-26 has a title only among the annotations.
        let early_title = own_title.filter(|_| !revision.has_titles()).map(Into::into);
        let hints = ToolAnnotations::from_raw(
            early_title,
            options.read_only,
            options.destructive,
            options.idempotent,
            options.open_world,
        );
        tool.annotations = Some(hints)
            .filter(|it| revision.has_tool_annotations() && *it != ToolAnnotations::new());
        tool.output_schema =
            self.outputs.as_ref().and_then(|it| it.listed(revision)).map(Into::into);
        (tool.title, tool.icons, tool.meta) =
            (title(own_title, revision), icons(handler.icons, revision), self.listed_meta());
        tool
    }

    pub(crate) fn prompt(&self, revision: Revision) -> Prompt {
        let handler = self.handler;
        let arguments = self.inputs.arguments().map(|(name, schema, is_required)| {
            let mut argument = PromptArgument::new(name).with_required(is_required);
            argument.description = schema["description"].as_str().map(Into::into);
            argument.title = title(schema["title"].as_str(), revision);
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
        (resource.annotations, resource.meta) =
            (self.annotations(handler.resource.modified, revision), self.listed_meta());
        resource.size =
            handler.resource.size.or(handler.resource.skill.map(|it| it.bytes.len() as u64));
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

    pub(super) fn instance(
        &self,
        instance: Instance,
        revision: Revision,
    ) -> Result<Resource, ErrorData> {
        let mut resource = self.resource(revision);
        let (template, values) = (self.handler.resource.uri, &instance.values);
        let takes: Vec<_> = template.variables().map(|it| self.takes(it.name)).collect();
        // Those at the end may be left out.
        if takes
            .get(values.len()..)
            .is_none_or(|rest| rest.iter().any(|it| it.is_required && !it.is_list))
        {
            let problem =
                format!("`{}` listed an instance with the wrong number of values", self.name);
            return Err(ErrorData::internal_error(problem, None));
        }
        resource.uri =
            template.expand(values.iter().zip(takes).map(|(value, takes)| match takes.is_list {
                true => value.split_terminator(',').collect(),
                false => vec![value.as_str()],
            }));
        resource.name = instance.values.join("/");
        resource.title = title(instance.title.as_deref(), revision);
        resource.description = instance.description.or(resource.description);
        (resource.mime_type, resource.size) = (instance.mime.or(resource.mime_type), instance.size);
        if let Some(modified) = instance.modified.and_then(timestamp) {
            resource.annotations = self.annotations(Some(&modified), revision);
        }
        Ok(resource)
    }

    fn annotations(&self, modified: Option<&str>, revision: Revision) -> Option<Annotations> {
        let (options, modified) =
            (self.handler.resource, modified.filter(|_| revision.has_modification_times()));
        let annotations = json!({ "audience": options.audience.map(|it| [it]), "priority": options.priority, "lastModified": modified });
        serde_json::from_value(annotations).ok().filter(|it| *it != Annotations::default())
    }

    fn listed_meta(&self) -> Option<MetaObject> {
        (!self.meta.is_empty()).then(|| self.meta.clone().into())
    }
}
