use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// The id of a request, or a progress token.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Id {
    Number(i64),
    Text(String),
}

impl Id {
    /// `None` unless it is a string or an integer.
    pub(crate) fn read(json: &RawValue) -> Option<Self> {
        let number = json.get().parse().map(Self::Number);
        number.or_else(|_| serde_json::from_str(json.get()).map(Self::Text)).ok()
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => serializer.serialize_i64(*number),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}
