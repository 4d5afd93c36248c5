//! The tools that a `#[tool(list = ..)]` handler names at run time.

use std::{
    collections::{HashMap, HashSet, hash_map},
    sync::{Arc, OnceLock},
};

use super::{
    Engine,
    entry::Entry,
    family::{Family, Specs, leave_out},
};
use crate::{Lock, handler::Origin, manifest::Kind, wire::ErrorData};

impl Engine {
    fn families_of<'a>(&'a self, origin: &'a Origin) -> impl Iterator<Item = &'a Family> {
        self.families
            .iter()
            .filter(|it| self.hub.is_enabled(it.entry.index) && self.is_cleared(&it.entry, origin))
    }

    fn kept_specs(&self, family: &Family) -> Option<Arc<Specs>> {
        let kept = family.kept.locked();
        kept.as_ref().filter(|it| it.0 == self.hub.tool_changes()).map(|it| it.1.clone())
    }

    async fn specs(
        self: &Arc<Self>,
        family: &Family,
        origin: &Origin,
    ) -> Result<Arc<Specs>, ErrorData> {
        if let Some(kept) = self.kept_specs(family) {
            return Ok(kept);
        }
        let (entry, changes) = (&family.entry, self.hub.tool_changes());
        let listed =
            self.run_list(entry, entry.shim.specs.expect("it is a family"), origin).await?;
        let mut specs =
            Specs { in_order: Vec::new(), by_name: HashMap::with_capacity(listed.items.len()) };
        for spec in listed.items {
            let name = format!("{}{}", entry.section.prefix, spec.name());
            let is_declared = self.catalog.named(Kind::Tool, &name).is_some()
                || self.mounted.named(&name).is_some();
            match specs.by_name.entry(spec.name().into()) {
                hash_map::Entry::Vacant(place) if !is_declared => {
                    place.insert(specs.in_order.len());
                    specs.in_order.push((spec, OnceLock::new()));
                }
                _ => leave_out(&name, "its name is taken"),
            }
        }
        let specs = Arc::new(specs);
        if !listed.has_seen_caller {
            *family.kept.locked() = Some((changes, specs.clone()));
        }
        Ok(specs)
    }

    /// A list that has seen the caller is not kept.
    pub(super) fn run_time_tools_vary(&self) -> bool {
        self.families.iter().any(|it| it.entry.is_private || self.kept_specs(it).is_none())
    }

    /// The tool, if it can be found with no `list` function being run.
    pub(super) fn kept_run_time_tool(&self, name: &str, origin: &Origin) -> Option<Arc<Entry>> {
        let mut kept = self.families_of(origin).map_while(|it| Some((it, self.kept_specs(it)?)));
        kept.find_map(|(family, specs)| family.named(&specs, name))
    }

    pub(super) async fn run_time_tool(
        self: &Arc<Self>,
        name: &str,
        origin: &Origin,
    ) -> Result<Option<Arc<Entry>>, ErrorData> {
        for family in self.families_of(origin).collect::<Vec<_>>() {
            if let Some(tool) = family.named(&*self.specs(family, origin).await?, name) {
                return Ok(Some(tool));
            }
        }
        Ok(None)
    }

    /// All that this caller can call.
    pub(super) async fn run_time_tools(
        self: &Arc<Self>,
        origin: &Origin,
    ) -> Result<Vec<Arc<Entry>>, ErrorData> {
        let mut tools = Vec::new();
        for family in self.families_of(origin).collect::<Vec<_>>() {
            let specs = self.specs(family, origin).await?;
            tools.extend((0..specs.in_order.len()).filter_map(|at| family.tool(&specs, at)));
        }
        if self.families.len() > 1 {
            let mut names = HashSet::new();
            let twins = tools.extract_if(.., |it| !names.insert(it.name.clone()));
            twins.for_each(|it| leave_out(&it.name, "its name is taken"));
        }
        Ok(tools)
    }
}
