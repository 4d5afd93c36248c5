//! Finds the template that serves a URI, without trying them all.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use super::{
    matcher::{Matcher, Values},
    normal::with_plain_escapes,
    template::{Piece, Template},
};
use crate::schema::Object;

#[derive(Default)]
pub(crate) struct Routes {
    /// Each template with its entry's index, most specific first.
    ranked: Vec<(usize, Matcher)>,
    /// Each rank, under the rarest segment that its template spells out, in lower case.
    by_segment: HashMap<String, Vec<usize>>,
    /// The ranks of templates that spell out none.
    unfiled: Vec<usize>,
}

impl Routes {
    pub(crate) fn new(mut ranked: Vec<(usize, Matcher)>) -> Self {
        ranked.sort_by_cached_key(|it| Reverse(it.1.template.specificity()));
        let fixed: Vec<_> = ranked.iter().map(|it| fixed_segments(it.1.template)).collect();
        let mut uses = HashMap::<_, usize>::new();
        for segment in fixed.iter().flatten() {
            *uses.entry(segment).or_default() += 1;
        }
        let mut routes = Self { ranked, ..Self::default() };
        for (rank, fixed) in fixed.iter().enumerate() {
            match fixed.iter().min_by_key(|segment| uses[segment]) {
                Some(segment) => routes.by_segment.entry(segment.clone()).or_default().push(rank),
                None => routes.unfiled.push(rank),
            }
        }
        routes
    }

    /// The index of the entry that serves `uri`, and the values of its variables.
    pub(crate) fn find(&self, uri: &str) -> Option<(usize, Result<Object, String>)> {
        let uri = with_plain_escapes(uri);
        let lower = uri.to_ascii_lowercase();
        let known: BTreeSet<_> =
            segments(&lower).filter(|it| self.by_segment.contains_key(*it)).collect();
        let filed = known.into_iter().flat_map(|segment| &self.by_segment[segment]);
        let ranks: BTreeSet<_> = filed.chain(&self.unfiled).collect();
        [Values::Filled, Values::MayBeEmpty].into_iter().find_map(|values| {
            ranks.iter().find_map(|rank| {
                let (entry, matcher) = &self.ranked[**rank];
                Some((*entry, matcher.variables_of(&uri, values)?))
            })
        })
    }
}

fn segments(uri: &str) -> impl Iterator<Item = &str> {
    uri.split(['/', '?', '&'])
}

/// The [`segments`] that every matching URI has.
fn fixed_segments(template: Template) -> Vec<String> {
    let mut fixed = Vec::new();
    for (at, piece) in template.pieces.iter().enumerate() {
        let Piece::Literal(text) = piece else { continue };
        let text = with_plain_escapes(text).to_ascii_lowercase();
        let mut whole: Vec<_> = segments(&text).skip(1).collect();
        if matches!(template.pieces.get(at + 1), Some(Piece::Variable(next)) if !next.is_in_query())
        {
            whole.pop();
        }
        fixed.extend(whole.into_iter().map(String::from));
    }
    fixed
}
