use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::same_text;

/// Where an extension's settings stand in a declaration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ExtensionId {
    /// Under `extensions`.
    Extension(&'static str),
    /// Under `experimental`.
    Experimental(&'static str),
}

impl ExtensionId {
    /// The section of the declaration, and the key within it.
    pub const fn path(self) -> (&'static str, &'static str) {
        match self {
            Self::Extension(key) => ("extensions", key),
            Self::Experimental(key) => ("experimental", key),
        }
    }

    const fn is_well_formed(self) -> bool {
        let Self::Extension(id) = self else { return true };
        let [b'a'..=b'z' | b'A'..=b'Z', rest @ ..] = id.as_bytes() else { return false };
        let mut rest = rest;
        while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'.', tail @ ..] = rest {
            rest = tail;
        }
        matches!(rest, [b'/', _, ..])
    }

    pub(crate) const fn is(self, other: Self) -> bool {
        same_text(self.path().0, other.path().0) && same_text(self.path().1, other.path().1)
    }
}

impl fmt::Display for ExtensionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.path().0, self.path().1)
    }
}

/// The settings that a client declares for an extension of your own. A handler takes them as
/// `&Extension<Self>` or `&Maybe<Extension<Self>>`.
pub trait ExtensionSettings: DeserializeOwned + Send + Sync + 'static {
    /// Where the client declares them.
    const ID: ExtensionId;

    /// The object that the server advertises under the same id, if any.
    fn advertised() -> Option<Value> {
        None
    }
}

/// An [`ExtensionSettings`] type as data, so that a `const` manifest can hold it.
#[derive(Debug, Clone, Copy)]
pub struct ExtensionType {
    /// Where the client declares it.
    pub id: ExtensionId,
    pub(crate) accepts: fn(&Value) -> serde_json::Result<()>,
    pub(crate) advertised: fn() -> Option<Value>,
}

impl ExtensionType {
    /// Describes `E`.
    pub const fn of<E: ExtensionSettings>() -> Self {
        Self {
            id: E::ID,
            accepts: |settings| E::deserialize(settings).map(drop),
            advertised: E::advertised,
        }
    }

    #[doc(hidden)]
    #[track_caller]
    pub const fn checked(self) -> Self {
        assert!(
            self.id.is_well_formed(),
            "an extension's `ID` needs a prefix: write your domain backwards and a slash before it, as in \"com.example/units\""
        );
        self
    }
}
