use serde_json::{Value, json};

use super::{Capabilities, Capability, Revision};

pub(crate) const SKILLS_ID: &str = "io.modelcontextprotocol/skills";
pub(crate) const TASKS_ID: &str = "io.modelcontextprotocol/tasks";
pub(crate) const APPS_ID: &str = "io.modelcontextprotocol/ui";
pub(crate) const APP_MIME: &str = "text/html;profile=mcp-app";

/// What a client said that it supports, before the revision limits it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Declaration {
    flags: Capabilities,
    /// 2025-06-18 has no modes: there, any `elicitation` object means forms.
    has_elicitation: bool,
}

/// What a client that made `declared` is granted on `revision`. Requests, client profiles and
/// compile-time checks all go through this function.
pub const fn negotiate(revision: Revision, declared: Declaration) -> Capabilities {
    let has_sub_flags = revision.has_sub_flags();
    let mut granted = Capabilities::NONE;
    let mut rest = Capability::ALL.as_slice();
    while let [capability, tail @ ..] = rest {
        let offered = match capability {
            Capability::SamplingContext if !has_sub_flags => declared.has(Capability::Sampling),
            Capability::Elicitation if !has_sub_flags => declared.has_elicitation,
            _ => declared.has(*capability),
        };
        if offered && capability.exists_in(revision) {
            granted = granted.with(*capability);
        }
        rest = tail;
    }
    granted
}

impl Declaration {
    /// A declaration of these capabilities. A sub-flag brings its parent.
    pub const fn of(mut capabilities: &[Capability]) -> Self {
        let mut flags = Capabilities::of(capabilities);
        while let [capability, rest @ ..] = capabilities {
            if let Some(parent) = capability.parent() {
                flags = flags.with(parent);
            }
            capabilities = rest;
        }
        let has_elicitation =
            flags.contains(Capability::Elicitation) || flags.contains(Capability::UrlElicitation);
        Self { flags, has_elicitation }
    }

    /// Reads a `capabilities` object. An object or `true` declares; anything else does not.
    pub fn from_json(capabilities: &Value) -> Self {
        let elicitation = &capabilities["elicitation"];
        let names_a_mode = elicitation.as_object().is_some_and(|modes| {
            modes.iter().any(|(mode, settings)| mode == "form" || is_on(settings))
        });
        let declares = |capability: &Capability| match capability {
            Capability::Roots => is_on(&capabilities["roots"]),
            Capability::RootsListChanged => capabilities["roots"]["listChanged"] == true,
            Capability::Sampling => is_on(&capabilities["sampling"]),
            Capability::SamplingTools => is_on(&capabilities["sampling"]["tools"]),
            Capability::SamplingContext => is_on(&capabilities["sampling"]["context"]),
            Capability::Elicitation if names_a_mode => is_on(&elicitation["form"]),
            Capability::Elicitation => is_on(elicitation),
            Capability::UrlElicitation => is_on(&elicitation["url"]),
            Capability::Tasks => is_on(&capabilities["extensions"][TASKS_ID]),
            Capability::Apps => renders_html(&capabilities["extensions"][APPS_ID]),
        };
        Self {
            flags: Capability::ALL.into_iter().filter(declares).collect(),
            has_elicitation: is_on(elicitation),
        }
    }

    /// The `capabilities` object that declares this.
    pub fn to_json(self) -> Value {
        let mut json = json!({});
        for capability in self.flags.iter() {
            let settings = match capability {
                Capability::RootsListChanged => json!(true),
                Capability::Apps => json!({ "mimeTypes": [APP_MIME] }),
                _ => json!({}),
            };
            match capability.name().split_once('.') {
                Some((parent, flag)) => json[parent][flag] = settings,
                None => json[capability.name()] = settings,
            }
        }
        json
    }

    /// Whether the client declared `capability`, granted or not.
    pub const fn has(self, capability: Capability) -> bool {
        self.flags.contains(capability)
    }
}

/// Whether a server that sent `advertised` offers the feature at `path`, such as `tools.listChanged`.
#[cfg(feature = "client")]
pub(crate) fn is_offered(revision: Revision, advertised: &Value, path: &str) -> bool {
    if path == "completions" && !revision.has_completions_flag() {
        return is_on(&advertised["prompts"]) || is_on(&advertised["resources"]);
    }
    is_on(path.splitn(2, '.').fold(advertised, |parent, key| &parent[key]))
}

pub(super) fn is_on(settings: &Value) -> bool {
    settings.is_object() || *settings == true
}

fn renders_html(settings: &Value) -> bool {
    let offered = settings["mimeTypes"].as_array().into_iter().flatten();
    offered.filter_map(Value::as_str).any(|it| it.replace(' ', "").eq_ignore_ascii_case(APP_MIME))
}
