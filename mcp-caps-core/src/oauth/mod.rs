//! An OAuth resource server: from a bearer token to a caller.

mod claims;
mod introspection;
mod issuer;
mod jwt;
mod settings;
mod verifier;

pub(crate) use claims::Denial;
pub(crate) use settings::{Resource, Settings};
pub(crate) use verifier::Verifier;
