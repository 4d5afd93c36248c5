use std::{any::Any, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Icon, Parameter, Role, SkillFile};
use crate::{
    uri::Template,
    vocabulary::{Capabilities, Capability, Feature, Need},
};

/// What a handler is to the client.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A tool.
    Tool,
    /// A resource, or a template of resources.
    Resource,
    /// A prompt.
    Prompt,
    /// A job that runs beside the handlers. Clients cannot call it.
    Background,
    /// A request of your own extension.
    Method,
    /// A notification of your own extension, from the client.
    Notification,
}

impl Kind {
    /// A mount does not rename what an extension has named.
    pub(crate) const fn takes_prefix(self) -> bool {
        !matches!(self, Self::Method | Self::Notification)
    }

    /// Its name in lower case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::Background => "background",
            Self::Method => "method",
            Self::Notification => "notification",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How a handler's questions reach a client on 2026-07-28. Earlier revisions ask directly.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    /// It asks nothing.
    None,
    /// It waits in this process, and runs once.
    Suspend,
    /// It runs again in each round, on any replica.
    Replay,
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Suspend => "suspend",
            Self::Replay => "replay",
        })
    }
}

/// What the manifest knows of a handler's code.
#[doc(hidden)]
pub trait Code: Sync {
    fn output_schema(&self, generator: &mut SchemaGenerator) -> Option<Schema>;
    fn has_completers(&self) -> bool;
    /// The rest, which the layer above recovers by downcasting.
    fn shim(&'static self) -> Box<dyn Any>;
}

/// One row of a [`Manifest`](super::Manifest).
#[derive(Clone, Copy)]
pub struct Handler {
    /// What it is to the client.
    pub kind: Kind,
    /// Its name, without the prefix of any mount.
    pub name: &'static str,
    /// Its doc comment. Empty if there is none.
    pub description: &'static str,
    #[doc(hidden)]
    pub parameters: &'static [Parameter],
    #[doc(hidden)]
    pub code: &'static dyn Code,
    #[doc(hidden)]
    pub title: Option<&'static str>,
    #[doc(hidden)]
    pub icons: &'static [Icon<'static>],
    #[doc(hidden)]
    pub meta: Option<fn() -> Value>,
    #[doc(hidden)]
    pub replay: bool,
    #[doc(hidden)]
    pub disabled: bool,
    #[doc(hidden)]
    pub timeout_secs: Option<u64>,
    #[doc(hidden)]
    pub tool: &'static ToolOptions,
    #[doc(hidden)]
    pub resource: &'static ResourceOptions,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct ToolOptions {
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
    pub schema: Option<fn() -> Value>,
    pub app: Option<&'static str>,
    pub manual_task: bool,
    /// Text and the names of arguments, in turn.
    pub confirm: Option<&'static [&'static str]>,
    /// It serves the tools that its `list` function names.
    pub has_list: bool,
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct ResourceOptions {
    pub uri: Template,
    pub mime: Option<&'static str>,
    pub any_path: bool,
    pub cache_secs: u64,
    pub cache_public: bool,
    pub audience: Option<&'static str>,
    pub priority: Option<f32>,
    pub size: Option<u64>,
    pub modified: Option<&'static str>,
    pub skill: Option<&'static SkillFile>,
}

struct NoCode;

impl Code for NoCode {
    fn output_schema(&self, _: &mut SchemaGenerator) -> Option<Schema> {
        None
    }

    fn has_completers(&self) -> bool {
        false
    }

    fn shim(&'static self) -> Box<dyn Any> {
        Box::new(())
    }
}

impl Handler {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        description: &'static str,
        parameters: &'static [Parameter],
        code: &'static dyn Code,
    ) -> Self {
        Self { name, description, parameters, code, ..Self::BLANK }
    }

    #[doc(hidden)]
    pub const BLANK: Self = Self {
        kind: Kind::Tool,
        name: "",
        description: "",
        parameters: &[],
        code: &NoCode,
        title: None,
        icons: &[],
        meta: None,
        replay: false,
        disabled: false,
        timeout_secs: None,
        tool: &ToolOptions {
            read_only: None,
            destructive: None,
            idempotent: None,
            open_world: None,
            schema: None,
            app: None,
            manual_task: false,
            confirm: None,
            has_list: false,
        },
        resource: &ResourceOptions {
            uri: Template { text: "", pieces: &[] },
            mime: None,
            any_path: false,
            cache_secs: 0,
            cache_public: false,
            audience: None,
            priority: None,
            size: None,
            modified: None,
            skill: None,
        },
    };

    #[doc(hidden)]
    #[track_caller]
    pub const fn asking_nothing(self) -> Self {
        assert!(
            matches!(self.driver(), Driver::None),
            "nobody waits for a notification, so it cannot ask: remove its guard, or make it a `#[method]`"
        );
        self
    }

    /// The capabilities without which a call is refused.
    pub const fn required(&self) -> Capabilities {
        self.capabilities(true)
    }

    /// The capabilities that it uses where they were negotiated.
    pub const fn optional(&self) -> Capabilities {
        let mut optional = self.capabilities(false);
        if self.tool.app.is_some() {
            optional = optional.with(Capability::Apps);
        }
        Capabilities(optional.0 & !self.required().0)
    }

    /// How its questions reach a client on 2026-07-28.
    pub const fn driver(&self) -> Driver {
        const ASKING: Capabilities = Capabilities::of(&[
            Capability::Sampling,
            Capability::Elicitation,
            Capability::UrlElicitation,
            Capability::Roots,
        ]);
        if self.replay {
            Driver::Replay
        } else if (self.required().0 | self.optional().0) & ASKING.0 != 0 {
            Driver::Suspend
        } else {
            Driver::None
        }
    }

    /// A resource's URI or URI template.
    pub const fn uri(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Resource => Some(self.resource.uri.text),
            _ => None,
        }
    }

    /// Whether it is a tool that is marked `read_only`.
    pub const fn is_read_only(&self) -> bool {
        matches!(self.tool.read_only, Some(true))
    }

    /// Whether it is a tool that is marked `destructive`.
    pub const fn is_destructive(&self) -> bool {
        matches!(self.tool.destructive, Some(true))
    }

    /// Whether it takes `capability`, as required or as optional.
    pub const fn uses(&self, capability: Capability) -> bool {
        self.required().contains(capability) || self.optional().contains(capability)
    }

    /// Like [`required`](Self::required), with extensions of your own.
    pub fn required_needs(&self) -> impl Iterator<Item = Need> {
        self.needs(true)
    }

    /// Like [`optional`](Self::optional), with extensions of your own.
    pub fn optional_needs(&self) -> impl Iterator<Item = Need> {
        let extensions = self.needs(false).filter(|need| matches!(need, Need::Extension(_)));
        self.optional().iter().map(Need::Capability).chain(extensions)
    }

    /// The server-side features whose handles it takes.
    pub fn features(&self) -> impl Iterator<Item = Feature> {
        self.parameters.iter().filter_map(|parameter| match parameter.role {
            Role::Feature(feature) => Some(feature),
            _ => None,
        })
    }

    fn needs(&self, wanted: bool) -> impl Iterator<Item = Need> {
        self.parameters.iter().filter_map(move |parameter| match parameter.role {
            Role::Guard { need, required } if required == wanted => Some(need),
            _ => None,
        })
    }

    const fn capabilities(&self, wanted: bool) -> Capabilities {
        let mut set = Capabilities::NONE;
        let mut rest = self.parameters;
        while let [parameter, tail @ ..] = rest {
            if let Role::Guard { need: Need::Capability(capability), required } = parameter.role
                && required == wanted
            {
                set = set.with(capability);
            }
            rest = tail;
        }
        set
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handler")
            .field("kind", &self.kind)
            .field("name", &self.name)
            .field("required", &self.required())
            .field("optional", &self.optional())
            .finish_non_exhaustive()
    }
}
