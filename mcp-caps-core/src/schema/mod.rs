//! JSON Schemas: publishing them in a form that every host accepts, and holding values to them.

mod arguments;
mod check;
mod compact;
mod format;
#[cfg(feature = "http")]
mod headers;
mod inclusion;
mod problem;
mod publish;
mod shape;

pub(crate) use arguments::{Arguments, bytes_of};
pub(crate) use compact::Compact;
#[cfg(feature = "http")]
pub(crate) use headers::{Mirrored, mirrored};
pub(crate) use inclusion::exclusions;
pub(crate) use problem::{Problems, did_you_mean, excerpt};
pub(crate) use publish::{Direction, Draft, choices, hide_optional_nulls, types_of};
pub(crate) use shape::Shape;

pub(crate) type Object = serde_json::Map<String, serde_json::Value>;

/// The members of `value`, or none if it is not a list.
pub(crate) fn members(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
