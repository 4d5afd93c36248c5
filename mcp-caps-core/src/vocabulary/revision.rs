use std::fmt;

/// A revision of the Model Context Protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Revision {
    /// The first revision.
    V2024_11_05,
    /// Adds audio, tool annotations and batches.
    V2025_03_26,
    /// Adds forms, links and structured output.
    V2025_06_18,
    /// Adds URL elicitation, sampling with tools and icons.
    V2025_11_25,
    /// Has no handshake: each request carries the client's capabilities.
    V2026_07_28,
}

impl Revision {
    /// Every revision that is served, oldest first.
    pub const ALL: [Self; 5] = [
        Self::V2024_11_05,
        Self::V2025_03_26,
        Self::V2025_06_18,
        Self::V2025_11_25,
        Self::V2026_07_28,
    ];

    /// The date, as on the wire.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// The revision with this date, if it is served.
    pub fn from_date(date: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == date)
    }

    /// The answer to an `initialize` that asks for `requested`: that revision if it has a
    /// handshake, or else the newest that does.
    pub fn agree(requested: &str) -> Self {
        Self::from_date(requested).filter(|it| it.has_handshake()).unwrap_or(Self::V2025_11_25)
    }

    /// Whether a connection opens with `initialize`.
    pub const fn has_handshake(self) -> bool {
        !self.at_least(Self::V2026_07_28)
    }

    /// `self >= other`, for `const` code.
    pub const fn at_least(self, other: Self) -> bool {
        self as u8 >= other as u8
    }
}

macro_rules! features {
    ($($(#[$doc:meta])* $has:ident: $revisions:pat,)*) => {
        impl Revision {$(
            $(#[$doc])*
            pub(crate) const fn $has(self) -> bool {
                matches!(self, $revisions)
            }
        )*}
    };
}

macro_rules! since {
    (V2025_03_26) => {
        Self::V2025_03_26 | since!(V2025_06_18)
    };
    (V2025_06_18) => {
        Self::V2025_06_18 | since!(V2025_11_25)
    };
    (V2025_11_25) => {
        Self::V2025_11_25 | Self::V2026_07_28
    };
}

features! {
    has_audio: since!(V2025_03_26),
    has_tool_annotations: since!(V2025_03_26),
    has_progress_messages: since!(V2025_03_26),
    /// The first revision has the method, but no flag for it.
    has_completions_flag: since!(V2025_03_26),
    has_batches: Self::V2025_03_26,
    has_forms: since!(V2025_06_18),
    has_links: since!(V2025_06_18),
    has_titles: since!(V2025_06_18),
    has_structured_output: since!(V2025_06_18),
    /// Structured output must be an object.
    wraps_output: Self::V2025_06_18 | Self::V2025_11_25,
    has_modification_times: since!(V2025_06_18),
    /// And a description and a website of the server.
    has_icons: since!(V2025_11_25),
    /// The modes of `elicitation`, and the flags within `sampling`.
    has_sub_flags: since!(V2025_11_25),
    /// Multiple choices, titled choices, and defaults on any field.
    has_rich_forms: since!(V2025_11_25),
    /// Before, wrong arguments were a JSON-RPC error, which a model does not see.
    has_argument_errors_as_results: since!(V2025_11_25),
    /// An empty event that gives the client an id to resume from. Older clients fail on it.
    #[cfg(feature = "http")]
    has_priming_events: Self::V2025_11_25,
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
