//! Revisions, capabilities and their negotiation. Pure, and `const` where it can be.

mod capability;
pub mod clients;
mod declaration;
mod extension;
mod negotiated;
mod profile;
mod revision;
mod scope;

pub use capability::{Capabilities, Capability, Feature};
#[cfg(feature = "client")]
pub(crate) use declaration::is_offered;
pub(crate) use declaration::{APP_MIME, APPS_ID, SKILLS_ID, TASKS_ID};
pub use declaration::{Declaration, negotiate};
pub use extension::{ExtensionId, ExtensionSettings, ExtensionType};
pub(crate) use negotiated::Refusal;
pub use negotiated::{Need, Negotiation};
pub use profile::ClientProfile;
pub use revision::Revision;
#[cfg(feature = "http")]
pub(crate) use scope::is_scope_name;
pub use scope::{Implies, Itself, Scope, ScopeType, Through};

/// `==` on text, which `const fn` cannot use.
pub(crate) const fn same_text(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([l, left_rest @ ..], [r, right_rest @ ..]) = (left, right) {
        if *l != *r {
            return false;
        }
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}
