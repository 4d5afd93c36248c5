//! The span of each call, the log, and their export.

#[cfg(feature = "otel")]
mod export;
mod log;
mod observation;
#[cfg(feature = "otel")]
mod otel;

pub(crate) use log::start;
pub(crate) use observation::{Arrival, Observation, Subject};
