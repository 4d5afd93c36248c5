//! What a caller must have for a call to begin, and for it to go on.

use std::sync::{Arc, Mutex};

use super::Caller;
use crate::{
    Lock,
    manifest::{Implications, Role},
    wire::Challenge,
};

#[derive(Clone)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Clearance<Scope = &'static str> {
    needs_caller: bool,
    scopes: Vec<Scope>,
}

/// Another build may have written it, with scopes that this one does not know.
#[cfg(feature = "redis")]
pub(crate) type StoredClearance = Clearance<String>;

impl Default for Clearance {
    fn default() -> Self {
        Self::NONE
    }
}

impl Clearance {
    pub(crate) fn of(roles: impl IntoIterator<Item = Role>) -> Self {
        let mut clearance = Self::default();
        for role in roles {
            clearance.needs_caller |= role.needs_caller();
            if let Role::Scope { scope, required: true } = role {
                clearance.add(scope.name);
            }
        }
        clearance
    }

    fn add(&mut self, scope: &'static str) {
        self.needs_caller = true;
        if let Err(at) = self.scopes.binary_search(&scope) {
            self.scopes.insert(at, scope);
        }
    }

    /// It then also needs each of `scopes` that `caller` has.
    pub(crate) fn with_held(
        mut self,
        scopes: impl Iterator<Item = &'static str>,
        caller: Option<&Caller>,
        implications: &Implications,
    ) -> Self {
        let held = caller.map_or(&[][..], Caller::scopes);
        scopes.filter(|it| implications.grants(held, it)).for_each(|it| self.add(it));
        self
    }

    pub(crate) fn join(&mut self, other: &Self) {
        self.needs_caller |= other.needs_caller;
        other.scopes.iter().for_each(|it| self.add(it));
    }
}

impl<Scope: AsRef<str>> Clearance<Scope> {
    pub(crate) const NONE: Self = Self { needs_caller: false, scopes: Vec::new() };

    /// The challenge names every scope, so that one new token is enough.
    pub(crate) fn admit(
        &self,
        caller: Option<&Caller>,
        implications: &Implications,
    ) -> Result<(), Challenge> {
        let is_cleared = |it: &Caller| {
            self.scopes.iter().all(|scope| implications.grants(it.scopes(), scope.as_ref()))
        };
        (!self.needs_caller || caller.is_some_and(is_cleared)).ok_or_else(|| Challenge {
            required_scopes: self.scopes.iter().map(|it| it.as_ref().into()).collect(),
            is_authenticated: caller.is_some(),
        })
    }
}

/// The clearance of a call under way. A proof that its handler has been given cannot be taken back,
/// so each later request of the call needs that scope too.
pub(crate) struct Standing {
    implications: Arc<Implications>,
    /// With the caller of the latest request.
    state: Mutex<(Clearance, Option<Caller>)>,
}

impl Standing {
    pub(crate) fn new(
        clearance: Clearance,
        caller: Option<Caller>,
        implications: Arc<Implications>,
    ) -> Arc<Self> {
        Arc::new(Self { implications, state: Mutex::new((clearance, caller)) })
    }

    pub(super) fn prove(&self, scope: &'static str) -> Result<(), Challenge> {
        let (clearance, caller) = &mut *self.state.locked();
        let mut wider = clearance.clone();
        wider.add(scope);
        wider.admit(caller.as_ref(), &self.implications).map(|()| *clearance = wider)
    }

    #[cfg(feature = "redis")]
    pub(crate) fn stored_with(&self, earlier: &StoredClearance) -> StoredClearance {
        let (Clearance { needs_caller, scopes }, _) = &*self.state.locked();
        let new = scopes.iter().map(|it| it.to_string()).filter(|it| !earlier.scopes.contains(it));
        Clearance {
            needs_caller: *needs_caller || earlier.needs_caller,
            scopes: earlier.scopes.iter().cloned().chain(new).collect(),
        }
    }

    /// Judges a later request by its own token.
    pub(crate) fn admit(&self, later: Option<&Caller>) -> Result<(), Challenge> {
        let (clearance, caller) = &mut *self.state.locked();
        clearance.admit(later, &self.implications).map(|()| *caller = later.cloned())
    }
}
