use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// The id of a request, or a progress token.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Id {
    Number(i64),
    Text(String),
}

impl Id {
    /// An id is kept while its request is in flight, and a token is sent with each report.
    const LONGEST: usize = 1024;

    /// `None` unless it is an integer or a short string.
    pub(crate) fn read(json: &RawValue) -> Option<Self> {
        let json = Some(json).filter(|it| it.get().len() <= Self::LONGEST + 2)?;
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
