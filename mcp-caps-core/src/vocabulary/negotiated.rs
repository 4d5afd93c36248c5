use std::{borrow::Cow, fmt};

use serde_json::{Value, json};

use super::{
    APP_MIME, APPS_ID, Capabilities, Capability, Declaration, ExtensionId, ExtensionType, Revision,
    declaration::is_on, negotiate,
};

/// Something that a handler asks of the client.
#[derive(Debug, Clone, Copy)]
pub enum Need {
    /// A capability that the protocol defines.
    Capability(Capability),
    /// An extension of your own.
    Extension(&'static ExtensionType),
}

impl Need {
    /// The `capabilities` object that declares `needs`.
    pub(crate) fn declaration(
        needs: impl Iterator<Item = Self>,
        settings: impl Fn(&ExtensionType) -> Value,
    ) -> Value {
        let (mut capabilities, mut extensions) = (Vec::new(), Vec::new());
        for need in needs {
            match need {
                Self::Capability(capability) => capabilities.push(capability),
                Self::Extension(extension) => extensions.push(extension),
            }
        }
        let mut declaration = Declaration::of(&capabilities).to_json();
        for extension in extensions {
            let (section, key) = extension.id.path();
            declaration[section][key] = settings(extension);
        }
        declaration
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Capability(capability) => capability.fmt(f),
            Self::Extension(extension) => extension.id.fmt(f),
        }
    }
}

/// A revision, a client's declaration, and what follows from the two.
#[derive(Debug, Clone)]
pub struct Negotiation {
    revision: Revision,
    capabilities: Value,
    granted: Capabilities,
}

impl Negotiation {
    /// Negotiates a `capabilities` object as it stands on the wire.
    pub fn new(revision: Revision, capabilities: Value) -> Self {
        let granted = negotiate(revision, Declaration::from_json(&capabilities));
        Self { revision, capabilities, granted }
    }

    /// The agreed revision.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// What the server may use.
    pub fn granted(&self) -> Capabilities {
        self.granted
    }

    /// The client's `capabilities` object, granted or not.
    pub fn declared(&self) -> &Value {
        &self.capabilities
    }

    pub(crate) fn settings(&self, id: ExtensionId) -> Option<Cow<'_, Value>> {
        let (section, key) = id.path();
        let settings = &self.capabilities[section][key];
        let as_object = || match settings {
            Value::Object(_) => Cow::Borrowed(settings),
            _ => Cow::Owned(json!({})),
        };
        is_on(settings).then(as_object)
    }

    /// Whether the need that prints as `name` is met, taking an extension's settings on trust.
    pub(crate) fn grants_by_name(&self, name: &str) -> bool {
        match Capability::ALL.into_iter().find(|it| it.name() == name) {
            Some(capability) => self.granted.contains(capability),
            None => {
                name.split_once('.').is_some_and(|(at, key)| is_on(&self.capabilities[at][key]))
            }
        }
    }

    /// Fails with every one of `needs` that is not met.
    pub(crate) fn require(&self, needs: impl IntoIterator<Item = Need>) -> Result<(), Refusal> {
        let mut missing = Vec::<Shortfall>::new();
        for shortfall in needs.into_iter().filter_map(|need| self.shortfall(need)) {
            if missing.iter().all(|seen| seen.need.to_string() != shortfall.need.to_string()) {
                missing.push(shortfall);
            }
        }
        if missing.is_empty() { Ok(()) } else { Err(Refusal(missing)) }
    }

    fn shortfall(&self, need: Need) -> Option<Shortfall> {
        let reason = match need {
            Need::Capability(capability) if self.granted.contains(capability) => return None,
            Need::Capability(capability) => self.why_not(capability),
            Need::Extension(extension) => match self.settings(extension.id) {
                Some(settings) => {
                    let error = (extension.accepts)(&settings).err()?;
                    Some(format!("declared, but its settings do not parse: {error}"))
                }
                None => None,
            },
        };
        Some(Shortfall { need, reason })
    }

    fn why_not(&self, capability: Capability) -> Option<String> {
        if Declaration::from_json(&self.capabilities).has(capability) {
            Some(format!("declared, but revision {} does not have it", self.revision))
        } else if capability == Capability::Apps && is_on(&self.capabilities["extensions"][APPS_ID])
        {
            Some(format!("declared, but its mimeTypes lack {APP_MIME}"))
        } else {
            None
        }
    }
}

#[derive(Debug, Clone)]
struct Shortfall {
    need: Need,
    reason: Option<String>,
}

/// Everything that a handler needs and the client lacks.
#[derive(Debug, Clone)]
pub(crate) struct Refusal(Vec<Shortfall>);

impl Refusal {
    /// The declaration that would lift the refusal.
    pub(crate) fn required_capabilities(&self) -> Value {
        Need::declaration(self.0.iter().map(|it| it.need), |_| json!({}))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Shortfall { need, reason }) in self.0.iter().enumerate() {
            write!(f, "{}{need}", if index == 0 { "" } else { ", " })?;
            if let Some(reason) = reason {
                write!(f, " ({reason})")?;
            }
        }
        Ok(())
    }
}
