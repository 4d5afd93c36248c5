//! Serving a request that belongs, in part, to other replicas.

mod errand;
mod relay;
mod routing;
mod sessions;
mod state;

pub(super) use errand::{Errand, Report};
pub(super) use relay::header_map;
pub(super) use state::Replica;
