use std::fmt;

use super::Revision;

/// An optional feature of a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// `roots`
    Roots,
    /// `roots.listChanged`
    RootsListChanged,
    /// `sampling`
    Sampling,
    /// `sampling.tools`
    SamplingTools,
    /// `sampling.context`
    SamplingContext,
    /// `elicitation.form`
    Elicitation,
    /// `elicitation.url`
    UrlElicitation,
    /// The extension `io.modelcontextprotocol/tasks`.
    Tasks,
    /// The extension `io.modelcontextprotocol/ui`, with HTML among its `mimeTypes`.
    Apps,
}

impl Capability {
    /// Every capability.
    pub const ALL: [Self; 9] = [
        Self::Roots,
        Self::RootsListChanged,
        Self::Sampling,
        Self::SamplingTools,
        Self::SamplingContext,
        Self::Elicitation,
        Self::UrlElicitation,
        Self::Tasks,
        Self::Apps,
    ];

    /// Its path in the client's declaration, such as `sampling.tools`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Roots => "roots",
            Self::RootsListChanged => "roots.listChanged",
            Self::Sampling => "sampling",
            Self::SamplingTools => "sampling.tools",
            Self::SamplingContext => "sampling.context",
            Self::Elicitation => "elicitation.form",
            Self::UrlElicitation => "elicitation.url",
            Self::Tasks => "extensions.io.modelcontextprotocol/tasks",
            Self::Apps => "extensions.io.modelcontextprotocol/ui",
        }
    }

    /// Whether a client can be granted it on this revision.
    pub const fn exists_in(self, revision: Revision) -> bool {
        match self {
            Self::Roots | Self::Sampling | Self::SamplingContext | Self::Apps => true,
            Self::RootsListChanged => revision.has_handshake(),
            Self::Elicitation => revision.has_forms(),
            Self::SamplingTools | Self::UrlElicitation => revision.has_sub_flags(),
            Self::Tasks => !revision.has_handshake(),
        }
    }

    /// The capability of which this one is a sub-flag.
    pub const fn parent(self) -> Option<Self> {
        match self {
            Self::RootsListChanged => Some(Self::Roots),
            Self::SamplingTools | Self::SamplingContext => Some(Self::Sampling),
            _ => None,
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of [`Capability`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Capabilities(pub(crate) u16);

impl Capabilities {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// Those that revision 2026-07-28 deprecates: sampling and roots.
    pub const DEPRECATED: Self = Self::of(&[
        Capability::Roots,
        Capability::RootsListChanged,
        Capability::Sampling,
        Capability::SamplingTools,
        Capability::SamplingContext,
    ]);

    /// Exactly these.
    pub const fn of(mut members: &[Capability]) -> Self {
        let mut set = Self::NONE;
        while let [member, rest @ ..] = members {
            set = set.with(*member);
            members = rest;
        }
        set
    }

    /// This set and one more.
    #[must_use]
    pub const fn with(self, capability: Capability) -> Self {
        Self(self.0 | 1 << capability as u16)
    }

    /// Whether the set holds `capability`.
    pub const fn contains(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u16 != 0
    }

    /// Whether the set holds nothing.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members, in a fixed order.
    pub fn iter(self) -> impl Iterator<Item = Capability> {
        Capability::ALL.into_iter().filter(move |it| self.contains(*it))
    }
}

impl FromIterator<Capability> for Capabilities {
    fn from_iter<I: IntoIterator<Item = Capability>>(members: I) -> Self {
        members.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Debug for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(Capability::name)).finish()
    }
}

/// An optional feature of a server, advertised when a handler takes its handle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    /// `logging`
    Logging,
    /// `tools.listChanged`
    ToolsChanged,
    /// `prompts.listChanged`
    PromptsChanged,
    /// `resources.listChanged`
    ResourcesChanged,
    /// `resources.subscribe`
    ResourceUpdates,
}

impl Feature {
    /// Its path in the server's declaration, such as `tools.listChanged`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Logging => "logging",
            Self::ToolsChanged => "tools.listChanged",
            Self::PromptsChanged => "prompts.listChanged",
            Self::ResourcesChanged => "resources.listChanged",
            Self::ResourceUpdates => "resources.subscribe",
        }
    }
}
