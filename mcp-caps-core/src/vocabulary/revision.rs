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

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
