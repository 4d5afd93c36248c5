//! JSON Schemas: publishing them in a form that every host accepts, and holding values to them.

mod arguments;
mod check;
mod compact;
mod compile;
mod format;
mod headers;
mod inclusion;
pub(crate) mod listed;
mod problem;
mod publish;
pub(crate) mod reader;
mod shape;
mod typed;
mod wording;

pub(crate) use arguments::{Arguments, bytes_of};
pub(crate) use compact::Compact;
#[cfg(feature = "http")]
pub(crate) use headers::Mirrored;
pub(crate) use headers::{check_mirrored, mirrored};
pub(crate) use inclusion::exclusions;
pub(crate) use problem::{Problems, did_you_mean, excerpt, is_near_miss};
pub(crate) use publish::{Direction, Draft, choices, hide_optional_nulls, types_of};
pub(crate) use shape::Shape;
pub(crate) use typed::{typed, typed_by};

pub(crate) type Object = serde_json::Map<String, serde_json::Value>;

/// The members of `value`, or none if it is not a list.
pub(crate) fn members(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
