use std::fmt;

use serde_json::Value;

use crate::handler::{Data, Output, Produced, Result};

/// What a call that succeeded has given.
#[derive(Clone)]
pub struct Outcome(pub(crate) Produced);

impl Outcome {
    /// An outcome in place of the handler's, from anything that a handler can return. For a tool it
    /// must fit the output schema, and for a completion it is a list of text.
    ///
    /// # Errors
    ///
    /// If `value` is an `Err`, or cannot be written as JSON.
    pub fn new<M>(value: impl Output<M>) -> Result<Self> {
        value.produce().map(Self)
    }

    /// Whether this is a round of a `replay` handler that ends in questions, and not the call's end.
    pub fn is_asking(&self) -> bool {
        self.0.is_asking
    }

    /// Its text, a line for each part. Structured output is there as JSON.
    pub fn text(&self) -> String {
        let parts: Vec<_> = self
            .0
            .clone()
            .into_messages()
            .filter_map(|it| Some(it.content.0.as_text()?.text.clone()))
            .collect();
        parts.join("\n")
    }

    /// The value that was returned, unless that was content.
    pub fn json(&self) -> Option<Value> {
        let data = self.0.data.clone().map(Data::into_json);
        data.and_then(|it| serde_json::from_str(&it).ok())
            .or_else(|| self.0.structured.as_deref().cloned())
    }
}

/// Results can be personal, so they stay out of logs.
impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome").field("is_asking", &self.is_asking()).finish_non_exhaustive()
    }
}
