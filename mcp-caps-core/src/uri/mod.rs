//! URIs, and the RFC 6570 templates that the macros have parsed.

mod confine;
mod matcher;
mod normal;
mod routes;
mod template;

pub(crate) use matcher::{Matcher, Takes};
pub(crate) use normal::{decoded, normal_form, with_lower_host};
pub(crate) use routes::Routes;
pub use template::{Piece, Template, Variable};
