//! The scopes that a server knows, and which of them imply which.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Handler, Kind, Manifest, Role};
use crate::vocabulary::ScopeType;

/// One scope in a saved manifest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ScopeRecord {
    /// Its name in a token.
    pub name: String,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The scopes that it implies directly.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub implies: BTreeSet<String>,
}

impl Handler {
    /// The scopes without which a call is refused.
    pub fn required_scopes(&self) -> impl Iterator<Item = &'static str> {
        self.scopes(true).map(|it| it.name)
    }

    /// The scopes that it uses where the caller has them.
    pub fn optional_scopes(&self) -> impl Iterator<Item = &'static str> {
        self.scopes(false).map(|it| it.name)
    }

    /// Whether a call with no caller is refused.
    pub fn needs_caller(&self) -> bool {
        self.parameters.iter().any(|it| it.role.needs_caller())
    }

    fn scopes(&self, wanted: bool) -> impl Iterator<Item = &'static ScopeType> + use<> {
        self.parameters.iter().filter_map(move |parameter| match parameter.role {
            Role::Scope { scope, required } if required == wanted => Some(scope),
            _ => None,
        })
    }
}

impl Manifest {
    /// Every scope that is taken or declared, and all that those imply, by name.
    pub(crate) fn scope_records(&self) -> Vec<ScopeRecord> {
        let mut unvisited = Vec::<&ScopeType>::new();
        for section in self.sections() {
            let Manifest { groups, scopes, initial_scopes, .. } = section.manifest;
            let handlers = groups.iter().copied().flatten();
            unvisited.extend(handlers.flat_map(|it| it.scopes(true).chain(it.scopes(false))));
            unvisited.extend(initial_scopes.into_iter().chain([scopes]).flatten());
        }
        let mut records = BTreeMap::new();
        while let Some(ScopeType { name, description, implies }) = unvisited.pop() {
            let record = records.entry(name).or_insert_with(|| ScopeRecord {
                name: name.to_string(),
                description: description.to_string(),
                implies: BTreeSet::new(),
            });
            implies.iter().for_each(|it| _ = record.implies.insert(it.name.into()));
            unvisited.extend(*implies);
        }
        records.into_values().collect()
    }

    /// What a client is told to ask for at first. It is little, so that the rest takes a step up.
    pub fn initial_scopes(&self) -> Vec<&'static str> {
        let only_reads = |it: &&Handler| it.kind == Kind::Resource || it.is_read_only();
        let mut names = BTreeSet::new();
        match self.initial_scopes {
            Some(named) => names.extend(named.iter().map(|it| it.name)),
            None => {
                let own = self.groups.iter().copied().flatten().filter(only_reads);
                names.extend(own.flat_map(Handler::required_scopes));
                names.extend(self.mounts.iter().flat_map(|it| it.manifest.initial_scopes()));
            }
        }
        names.into_iter().collect()
    }
}

/// For each scope, the broader ones.
#[derive(Default)]
pub(crate) struct Implications(HashMap<String, BTreeSet<String>>);

impl Implications {
    pub(crate) fn of(scopes: &[ScopeRecord]) -> Self {
        let direct: HashMap<_, _> = scopes.iter().map(|it| (&it.name, &it.implies)).collect();
        let mut broader = HashMap::<_, BTreeSet<_>>::new();
        for scope in scopes {
            let mut unvisited = Vec::from_iter(&scope.implies);
            while let Some(narrower) = unvisited.pop() {
                if broader.entry(narrower.clone()).or_default().insert(scope.name.clone()) {
                    unvisited.extend(direct.get(narrower).copied().into_iter().flatten());
                }
            }
        }
        Self(broader)
    }

    pub(crate) fn grants(&self, held: &[String], needed: &str) -> bool {
        held.iter().any(|it| it == needed)
            || self.0.get(needed).is_some_and(|broader| held.iter().any(|it| broader.contains(it)))
    }
}
