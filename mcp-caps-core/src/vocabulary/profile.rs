use serde_json::Value;

use super::{
    Capabilities, Capability, Declaration, ExtensionId, Need, Negotiation, Revision, negotiate,
};

/// What one client declares, as a `const`. It serves checks and tests; a running server believes
/// only the wire, never a client's name.
#[derive(Debug, Clone, Copy)]
pub struct ClientProfile {
    name: &'static str,
    revision: Revision,
    declaration: Declaration,
    extensions: &'static [(ExtensionId, &'static str)],
}

impl ClientProfile {
    /// A client that opens with `revision` and declares `capabilities`.
    pub const fn new(name: &'static str, revision: Revision, capabilities: &[Capability]) -> Self {
        Self { name, revision, declaration: Declaration::of(capabilities), extensions: &[] }
    }

    /// The same client, also declaring these extensions, each with its settings as JSON text.
    #[must_use]
    pub const fn with_extensions(self, extensions: &'static [(ExtensionId, &'static str)]) -> Self {
        Self { extensions, ..self }
    }

    /// The client's name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The revision that it opens with.
    pub const fn revision(&self) -> Revision {
        self.revision
    }

    /// What a server may use with it.
    pub const fn granted(&self) -> Capabilities {
        negotiate(self.revision, self.declaration)
    }

    /// What a server makes of this client on the wire.
    ///
    /// # Panics
    ///
    /// If an extension's settings are not JSON.
    pub fn negotiation(&self) -> Negotiation {
        let mut capabilities: Value = self.declaration.to_json();
        for (id, settings) in self.extensions {
            let (section, key) = id.path();
            capabilities[section][key] = serde_json::from_str(settings).unwrap_or_else(|error| {
                panic!("{}: the settings of {id} are not JSON: {error}", self.name)
            });
        }
        Negotiation::new(self.revision, capabilities)
    }

    /// Settings cannot be parsed at compile time, so an extension counts by its id alone.
    pub(crate) const fn meets(&self, need: Need) -> bool {
        match need {
            Need::Capability(capability) => self.granted().contains(capability),
            Need::Extension(wanted) => {
                let mut rest = self.extensions;
                while let [(id, _), tail @ ..] = rest {
                    if id.is(wanted.id) {
                        return true;
                    }
                    rest = tail;
                }
                false
            }
        }
    }
}
