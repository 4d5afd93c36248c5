//! Limits that callers share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use crate::{
    Lock,
    wire::{ErrorData, over_limit},
};

/// Whom state belongs to: a caller's id, or a digest of their credentials. Callers who gave
/// neither are all the default owner.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Owner(pub(crate) Option<Arc<str>>);

/// An amount of something, such as calls or bytes, that is taken in shares.
pub(crate) struct Quota {
    limit: usize,
    what: &'static str,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_owner: HashMap<Arc<str>, usize>,
}

/// Dropping it gives it back.
pub(crate) struct Share {
    quota: Arc<Quota>,
    owner: Owner,
    amount: usize,
}

impl Quota {
    /// A known owner must leave one part free for each this many that they hold. So the first can
    /// take nine tenths, the next nine tenths of the rest, and a newcomer the last place.
    const HELD_PER_FREE: usize = 9;

    pub(crate) fn new(limit: usize, what: &'static str) -> Arc<Self> {
        Arc::new(Self { limit, what, taken: Mutex::default() })
    }

    pub(crate) fn take(self: &Arc<Self>, owner: &Owner, amount: usize) -> Result<Share, ErrorData> {
        let mut share = self.nothing(owner);
        share.grow(amount).map(|()| share)
    }

    /// A share that has yet to grow.
    pub(crate) fn nothing(self: &Arc<Self>, owner: &Owner) -> Share {
        Share { quota: self.clone(), owner: owner.clone(), amount: 0 }
    }
}

impl Share {
    pub(crate) fn grow(&mut self, amount: usize) -> Result<(), ErrorData> {
        let Quota { limit, what, taken } = &*self.quota;
        let mut taken = taken.locked();
        let free = limit.checked_sub(taken.total.saturating_add(amount));
        let free = free.ok_or_else(|| over_limit(*limit, what))?;
        if let Some(owner) = self.owner.0.as_ref().filter(|_| amount > 0) {
            let held = taken.by_owner.entry(owner.clone()).or_default();
            if *held > free.saturating_mul(Quota::HELD_PER_FREE) {
                let message =
                    format!("this caller holds their share of {limit} {what}: try again later");
                return Err(ErrorData::internal_error(message, None));
            }
            *held += amount;
        }
        taken.total += amount;
        self.amount += amount;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.amount == 0 {
            return;
        }
        let mut taken = self.quota.taken.locked();
        taken.total -= self.amount;
        if let Some(owner) = &self.owner.0
            && let Some(held) = taken.by_owner.get_mut(owner)
        {
            *held -= self.amount;
            if *held == 0 {
                taken.by_owner.remove(owner);
            }
        }
    }
}
