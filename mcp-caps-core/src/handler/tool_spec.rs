//! A tool that is known only at run time.

use serde_json::Value;

use crate::manifest::ToolOptions;

/// One of the tools that a `#[tool(list = ..)]` handler serves. The handler takes `&ToolSpec` to
/// learn which was called.
#[derive(Debug, Clone)]
pub struct ToolSpec {
    name: String,
    pub(crate) description: String,
    pub(crate) title: Option<String>,
    pub(crate) input_schema: Value,
    pub(crate) output_schema: Option<Value>,
    read_only: Option<bool>,
    destructive: Option<bool>,
    idempotent: Option<bool>,
    open_world: Option<bool>,
}

macro_rules! hints {
    ($($(#[$doc:meta])* $hint:ident;)*) => {
        $(
            $(#[$doc])*
            #[must_use]
            pub fn $hint(self, $hint: bool) -> Self {
                Self { $hint: Some($hint), ..self }
            }
        )*

        /// Its own hints, and the handler's where it has none.
        pub(crate) fn over(&self, handler: &ToolOptions) -> ToolOptions {
            let mut hints = ToolOptions { $($hint: self.$hint.or(handler.$hint),)* ..*handler };
            // A tool cannot be both.
            hints.read_only.take_if(|_| self.destructive == Some(true));
            hints.destructive.take_if(|_| hints.read_only == Some(true));
            hints
        }
    };
}

impl ToolSpec {
    /// A tool whose arguments are held to this JSON Schema, which has `"type": "object"`.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: impl Into<Value>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            title: None,
            input_schema: schema.into(),
            output_schema: None,
            read_only: None,
            destructive: None,
            idempotent: None,
            open_world: None,
        }
    }

    /// Its name, without the prefix of any mount.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives it a title to show.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Holds its structured output to this JSON Schema, in place of that of the handler's type.
    #[must_use]
    pub fn output_schema(self, schema: impl Into<Value>) -> Self {
        Self { output_schema: Some(schema.into()), ..self }
    }

    hints! {
        /// Says whether it changes nothing.
        read_only;
        /// Says whether it can destroy something.
        destructive;
        /// Says whether a second call has no further effect.
        idempotent;
        /// Says whether it reaches beyond the server.
        open_world;
    }
}
