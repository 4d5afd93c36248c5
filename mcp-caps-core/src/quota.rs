//! Limits that callers share.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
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
    is_tight: AtomicBool,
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
        Arc::new(Self { limit, what, taken: Mutex::default(), is_tight: false.into() })
    }

    pub(crate) fn take(self: &Arc<Self>, owner: &Owner, amount: usize) -> Result<Share, ErrorData> {
        let mut share = self.nothing(owner);
        share.grow(amount).map(|()| share)
    }

    /// For what cannot be refused, such as a result. It can overdraw the quota.
    pub(crate) fn owe(self: &Arc<Self>, owner: &Owner, amount: usize) -> Share {
        self.change(&mut self.taken.locked(), owner, |it| it + amount);
        Share { quota: self.clone(), owner: owner.clone(), amount }
    }

    /// Whether anyone may be past their share. It takes no lock.
    pub(crate) fn is_tight(&self) -> bool {
        self.is_tight.load(Relaxed)
    }

    /// Whether `owner` would be refused even if nobody else held any.
    pub(crate) fn is_exhausted_by(&self, owner: &Owner) -> bool {
        let taken = self.taken.locked();
        owner
            .0
            .as_ref()
            .and_then(|it| taken.by_owner.get(it))
            .is_some_and(|it| *it >= self.most_of_one())
    }

    fn most_of_one(&self) -> usize {
        self.limit - self.limit / (Self::HELD_PER_FREE + 1)
    }

    fn change(&self, taken: &mut Taken, owner: &Owner, change: impl Fn(usize) -> usize) {
        let most_of_one = self.most_of_one();
        match &owner.0 {
            None => taken.total = change(taken.total),
            Some(owner) => {
                let held = taken.by_owner.entry(owner.clone()).or_default();
                let before = std::mem::replace(held, change(*held));
                // What one owner owes beyond their share must not lock the others out.
                taken.total = taken.total - before.min(most_of_one) + most_of_one.min(*held);
                if *held == 0 {
                    taken.by_owner.remove(owner);
                }
            }
        }
        self.is_tight.store(taken.total >= most_of_one, Relaxed);
    }

    /// A share that has yet to grow.
    pub(crate) fn nothing(self: &Arc<Self>, owner: &Owner) -> Share {
        Share { quota: self.clone(), owner: owner.clone(), amount: 0 }
    }
}

impl Share {
    pub(crate) fn grow(&mut self, amount: usize) -> Result<(), ErrorData> {
        let Quota { limit, what, taken, .. } = &*self.quota;
        let mut taken = taken.locked();
        let free = limit.checked_sub(taken.total.saturating_add(amount));
        let free = free.ok_or_else(|| match self.amount.saturating_add(amount) > *limit {
            true => ErrorData::internal_error(
                format!("this alone is past the limit of {limit} {what}"),
                None,
            ),
            false => over_limit(*limit, what),
        })?;
        let held = self.owner.0.as_ref().and_then(|it| taken.by_owner.get(it));
        if held.is_some_and(|held| *held > free.saturating_mul(Quota::HELD_PER_FREE)) {
            return Err(past_share(*limit, what));
        }
        self.quota.change(&mut taken, &self.owner, |it| it + amount);
        self.amount += amount;
        Ok(())
    }
}

pub(crate) fn past_share(limit: usize, what: &str) -> ErrorData {
    let message =
        format!("this caller holds their share of the server's {limit} {what}: try again later");
    ErrorData::internal_error(message, None)
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.quota.change(&mut self.quota.taken.locked(), &self.owner, |it| it - self.amount);
        }
    }
}
