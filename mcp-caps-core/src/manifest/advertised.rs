use serde_json::{Value, json};

use super::{Handler, Inputs, Kind, Manifest, Role};
use crate::{
    schema::choices,
    vocabulary::{APP_MIME, APPS_ID, Capability, Need, Revision, SKILLS_ID, TASKS_ID},
};

impl Manifest {
    pub(crate) fn has_rmcp_tools(&self) -> bool {
        self.rmcp_tools.is_some() || self.mounts.iter().any(|it| it.manifest.has_rmcp_tools())
    }

    /// The `capabilities` object that the server sends on `revision`.
    pub fn advertised(&self, revision: Revision) -> Value {
        let sections = self.sections();
        let groups = sections.iter().flat_map(|section| section.manifest.groups);
        let handlers: Vec<&Handler> = groups.copied().flatten().collect();
        let has = |kind| handlers.iter().any(|it| it.kind == kind);
        let uses = |capability| handlers.iter().any(|it| it.uses(capability));

        let mut advertised = json!({});
        for (key, is_served) in [
            ("tools", has(Kind::Tool) || self.has_rmcp_tools()),
            ("resources", has(Kind::Resource)),
            ("prompts", has(Kind::Prompt)),
            (
                "completions",
                revision.has_completions_flag() && handlers.iter().any(|it| completes(it)),
            ),
        ] {
            if is_served {
                advertised[key] = json!({});
            }
        }
        for feature in handlers.iter().flat_map(|it| it.features()) {
            match feature.name().split_once('.') {
                Some((parent, flag)) => advertised[parent][flag] = json!(true),
                None => advertised[feature.name()] = json!({}),
            }
        }
        if uses(Capability::Tasks) && Capability::Tasks.exists_in(revision) {
            advertised["extensions"][TASKS_ID] = json!({});
        }
        if handlers.iter().any(|it| it.resource.skill.is_some()) {
            advertised["extensions"][SKILLS_ID] = json!({ "directoryRead": true });
        }
        if uses(Capability::Apps) {
            advertised["extensions"][APPS_ID] = json!({ "mimeTypes": [APP_MIME] });
        }
        let taken = handlers.iter().flat_map(|it| it.parameters).filter_map(|it| match it.role {
            Role::Guard { need: Need::Extension(extension), .. } => Some(extension),
            _ => None,
        });
        for extension in taken {
            if let Some(settings) = (extension.advertised)() {
                let (section, key) = extension.id.path();
                advertised[section][key] = settings;
            }
        }
        for extension in sections.iter().flat_map(|section| section.manifest.extensions) {
            let (section, key) = extension.id.path();
            advertised[section][key] = (extension.advertised)().unwrap_or(json!({}));
        }
        advertised
    }
}

fn completes(handler: &Handler) -> bool {
    let has_choices = |inputs: Inputs| inputs.arguments().any(|it| !choices(it.1).is_empty());
    matches!(handler.kind, Kind::Prompt | Kind::Resource)
        && (handler.code.has_completers() || Inputs::of(handler).is_ok_and(has_choices))
}
