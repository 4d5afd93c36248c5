use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use super::entry::Entry;
use crate::{handler::ToolSpec, schema::excerpt};

/// A `#[tool(list = ..)]` handler, with the tools that it named last.
pub(super) struct Family {
    pub(super) entry: Arc<Entry>,
    /// The last list, if it was the same for every caller, and the count of changes before it.
    pub(super) kept: Mutex<Option<(u64, Arc<Specs>)>>,
}

/// Each is compiled when it is first needed, so a call does not pay for the others.
pub(super) struct Specs {
    pub(super) in_order: Vec<(ToolSpec, OnceLock<Option<Arc<Entry>>>)>,
    pub(super) by_name: HashMap<String, usize>,
}

impl Family {
    pub(super) fn of(entry: &Arc<Entry>) -> Option<Self> {
        entry.is_family().then(|| Self { entry: entry.clone(), kept: Mutex::default() })
    }

    pub(super) fn tool(&self, specs: &Specs, at: usize) -> Option<Arc<Entry>> {
        let (spec, compiled) = &specs.in_order[at];
        let compile =
            || self.entry.for_spec(spec).inspect_err(|problem| leave_out(spec.name(), problem));
        compiled.get_or_init(|| compile().ok().map(Arc::new)).clone()
    }

    pub(super) fn named(&self, specs: &Specs, name: &str) -> Option<Arc<Entry>> {
        self.tool(specs, *specs.by_name.get(name.strip_prefix(&self.entry.section.prefix)?)?)
    }
}

pub(super) fn leave_out(name: &str, problem: &str) {
    tracing::warn!(tool = excerpt(name), problem, "left out a run-time tool");
}
