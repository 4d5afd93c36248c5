//! What one client listens for, and the changes that it has yet to be told of.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::{Arc, Mutex},
};

use tokio::sync::Notify;

use super::{Caller, Clearance};
use crate::{
    Lock,
    manifest::Kind,
    quota::Share,
    uri::{decoded, with_lower_host},
};

#[derive(Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Changed {
    List(Kind),
    Resource(String),
    /// The status of the task with this id.
    Task(String),
}

#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) lists: Vec<Kind>,
    /// Each subscribed URI as the client spelled it, after what all its spellings have in common.
    resources: BTreeMap<(String, String), Subscription>,
}

pub(crate) struct Subscription {
    pub(crate) caller: Option<Caller>,
    /// What a request needs to hear its updates.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP has such requests"))]
    pub(crate) clearance: Clearance,
    pub(crate) _bytes: Share,
}

impl Interests {
    /// False if there are already `most` subscriptions.
    pub(crate) fn subscribe(&mut self, uri: &str, subscription: Subscription, most: usize) -> bool {
        let key = (common_form(uri), uri.to_owned());
        let has_room = self.resources.len() < most || self.resources.contains_key(&key);
        if has_room {
            self.resources.insert(key, subscription);
        }
        has_room
    }

    #[cfg(feature = "http")]
    pub(crate) fn clearance(&self) -> Clearance {
        let mut all = Clearance::default();
        self.resources.values().for_each(|it| all.join(&it.clearance));
        all
    }

    /// Gives the spellings whose subscriptions have ended.
    pub(crate) fn unsubscribe(&mut self, uri: &str) -> Vec<String> {
        let common = common_form(uri);
        let spellings = self.spellings(&common, uri);
        spellings.iter().for_each(|it| drop(self.resources.remove(&(common.clone(), it.clone()))));
        spellings
    }

    fn is_of(&self, spelling: &str, caller: &str) -> bool {
        let subscription = self.resources.get(&(common_form(spelling), spelling.into()));
        subscription.and_then(|it| it.caller.as_ref()).is_some_and(|it| it.id() == caller)
    }

    /// How the client spelled `uri`. A host is often a variable, whose case a handler does heed, so
    /// another case counts only if none is the same.
    fn spellings(&self, common: &str, uri: &str) -> Vec<String> {
        let alike = self.resources.range((common.to_owned(), String::new())..).map(|it| it.0);
        let mut alike: Vec<_> =
            alike.take_while(|it| it.0 == common).map(|it| it.1.clone()).collect();
        let is_same = |it: &String| decoded(it) == decoded(uri);
        if alike.iter().any(is_same) {
            alike.retain(is_same);
        }
        alike
    }
}

fn common_form(uri: &str) -> String {
    with_lower_host(decoded(uri).into_owned())
}

/// One client's ear. Repeats of a change merge, so a slow client costs bounded memory.
pub(crate) struct Listener {
    pub(crate) interests: Mutex<Interests>,
    is_same: Option<Box<IsSame>>,
    pending: Mutex<Pending>,
    bell: Notify,
}

/// A stricter test of a URI that changed against one that was subscribed to.
pub(super) type IsSame = dyn Fn(&str, &str) -> bool + Send + Sync;

/// Changes in the order in which they came, each once.
#[derive(Default)]
struct Pending {
    queue: VecDeque<Changed>,
    queued: HashSet<Changed>,
}

impl Pending {
    fn push(&mut self, change: Changed) {
        if self.queued.insert(change.clone()) {
            self.queue.push_back(change);
        }
    }

    fn pop(&mut self) -> Option<Changed> {
        self.queue.pop_front().inspect(|change| _ = self.queued.remove(change))
    }
}

impl Listener {
    pub(super) fn new(interests: Interests, is_same: Option<Box<IsSame>>) -> Arc<Self> {
        Arc::new(Self {
            interests: interests.into(),
            is_same,
            pending: Mutex::default(),
            bell: Notify::new(),
        })
    }

    pub(crate) async fn next(&self) -> Changed {
        loop {
            if let Some(change) = self.pending.locked().pop() {
                return change;
            }
            self.bell.notified().await;
        }
    }

    /// Ends the subscription with exactly this spelling, and drops what it has heard.
    pub(crate) fn forget(&self, uri: &str) {
        self.interests.locked().resources.remove(&(common_form(uri), uri.to_owned()));
        let (mut pending, change) = (self.pending.locked(), Changed::Resource(uri.into()));
        if pending.queued.remove(&change) {
            pending.queue.retain(|it| *it != change);
        }
    }

    pub(crate) fn tell(&self, change: Changed) {
        self.pending.locked().push(change);
        self.bell.notify_one();
    }

    /// For when changes may have been missed: all that it listens for counts as changed.
    #[cfg(feature = "redis")]
    pub(crate) fn assume_changes(&self) {
        let Interests { lists, resources } = &*self.interests.locked();
        let resources = resources.keys().map(|it| Changed::Resource(it.1.clone()));
        lists.iter().copied().map(Changed::List).chain(resources).for_each(|it| self.tell(it));
    }

    #[cfg(feature = "redis")]
    pub(crate) fn forget_resources(&self) {
        self.interests.locked().resources.clear();
    }

    pub(super) fn hear(&self, change: &Changed, only: Option<&str>) {
        let interests = self.interests.locked();
        let wanted = match change {
            Changed::List(kind) => {
                Vec::from_iter(interests.lists.contains(kind).then(|| change.clone()))
            }
            Changed::Task(_) => Vec::new(),
            Changed::Resource(_) if interests.resources.is_empty() => Vec::new(),
            Changed::Resource(uri) => {
                // The server may have given it decoded already.
                let forms = [with_lower_host(uri.clone()), common_form(uri)];
                let mut found = forms.iter().map(|common| interests.spellings(common, uri));
                found
                    .find(|it| !it.is_empty())
                    .into_iter()
                    .flatten()
                    .filter(|it| self.is_same.as_ref().is_none_or(|is_same| is_same(uri, it)))
                    .filter(|it| only.is_none_or(|id| interests.is_of(it, id)))
                    .map(Changed::Resource)
                    .collect()
            }
        };
        wanted.into_iter().for_each(|it| self.tell(it));
    }
}
