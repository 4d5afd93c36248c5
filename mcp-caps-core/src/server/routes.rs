//! Finds the template that serves a URI, without trying them all.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use crate::{
    manifest::{Matcher, Template, segments},
    schema::Object,
};

#[derive(Default)]
pub(super) struct Routes {
    /// Each template with its entry's index, most specific first.
    ranked: Vec<(usize, Matcher)>,
    /// Each rank, under the rarest segment that its template spells out.
    by_segment: HashMap<&'static str, Vec<usize>>,
    /// The ranks of templates that spell out none.
    unfiled: Vec<usize>,
}

impl Routes {
    pub(super) fn new(mut templates: Vec<(usize, Template)>) -> Self {
        templates.sort_by_key(|it| Reverse(it.1.specificity()));
        let mut uses = HashMap::<_, usize>::new();
        for segment in templates.iter().flat_map(|it| it.1.fixed_segments()) {
            *uses.entry(segment).or_default() += 1;
        }
        let mut routes = Self::default();
        for (rank, (entry, template)) in templates.into_iter().enumerate() {
            match template.fixed_segments().min_by_key(|segment| uses[segment]) {
                Some(segment) => routes.by_segment.entry(segment).or_default().push(rank),
                None => routes.unfiled.push(rank),
            }
            routes.ranked.push((entry, Matcher::new(template)));
        }
        routes
    }

    /// The index of the entry that serves `uri`, and the values of its variables.
    pub(super) fn find(&self, uri: &str) -> Option<(usize, Result<Object, String>)> {
        let known: BTreeSet<_> =
            segments(uri).filter(|it| self.by_segment.contains_key(it)).collect();
        let filed = known.into_iter().flat_map(|segment| &self.by_segment[segment]);
        let ranks: BTreeSet<_> = filed.chain(&self.unfiled).collect();
        ranks.into_iter().find_map(|rank| {
            let (entry, matcher) = &self.ranked[*rank];
            Some((*entry, matcher.variables_of(uri)?))
        })
    }
}
