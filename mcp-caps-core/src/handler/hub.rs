//! Who listens for which changes, and which handlers are switched on.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
};

use tokio::sync::Notify;

use super::{Caller, Clearance, Error, Result};
use crate::{
    Lock,
    manifest::{Implications, Kind},
    quota::Share,
    schema::did_you_mean,
    uri::{decoded, with_lower_host},
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Changed {
    List(Kind),
    Resource(String),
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

    pub(crate) fn unsubscribe(&mut self, uri: &str) {
        let common = common_form(uri);
        for spelling in self.spellings(&common, uri) {
            self.resources.remove(&(common.clone(), spelling));
        }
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
type IsSame = dyn Fn(&str, &str) -> bool + Send + Sync;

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

    fn hear(&self, change: &Changed, only: Option<&str>) {
        let interests = self.interests.locked();
        let wanted = match change {
            Changed::List(kind) => {
                Vec::from_iter(interests.lists.contains(kind).then(|| change.clone()))
            }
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
        for change in wanted {
            self.pending.locked().push(change);
            self.bell.notify_one();
        }
    }
}

/// What a server's handlers share: its listeners, the switch of each handler, and its scopes.
pub(crate) struct Hub {
    pub(crate) implications: Arc<Implications>,
    listeners: Mutex<Vec<Weak<Listener>>>,
    switches: Vec<(Kind, String, AtomicBool)>,
    tool_changes: AtomicU64,
}

impl Hub {
    pub(crate) fn new(
        handlers: impl Iterator<Item = (Kind, String, bool)>,
        implications: Implications,
    ) -> Self {
        let switches = handlers.map(|(kind, name, is_on)| (kind, name, is_on.into())).collect();
        Self {
            implications: implications.into(),
            listeners: Mutex::default(),
            switches,
            tool_changes: 0.into(),
        }
    }

    pub(crate) fn is_enabled(&self, handler: usize) -> bool {
        self.switches[handler].2.load(SeqCst)
    }

    pub(crate) fn listen(
        &self,
        interests: Interests,
        is_same: Option<Box<IsSame>>,
    ) -> Arc<Listener> {
        let listener = Arc::new(Listener {
            interests: interests.into(),
            is_same,
            pending: Mutex::default(),
            bell: Notify::new(),
        });
        let mut listeners = self.listeners.locked();
        if listeners.len() == listeners.capacity() {
            listeners.retain(|it| it.strong_count() > 0);
        }
        listeners.push(Arc::downgrade(&listener));
        listener
    }

    /// How often a change to the list of tools has been announced.
    pub(crate) fn tool_changes(&self) -> u64 {
        self.tool_changes.load(SeqCst)
    }

    /// To everyone who listens for it, or else to the caller with the id `only`.
    pub(super) fn announce(&self, change: &Changed, only: Option<&str>) {
        self.tool_changes.fetch_add((*change == Changed::List(Kind::Tool)).into(), SeqCst);
        self.listeners
            .locked()
            .retain(|it| it.upgrade().inspect(|it| it.hear(change, only)).is_some());
    }

    pub(super) fn switch(&self, kind: Kind, name: &str, on: bool) -> Result<()> {
        let of_kind = || self.switches.iter().filter(|it| it.0 == kind);
        let Some((.., switch)) = of_kind().find(|it| it.1 == name) else {
            let hint = did_you_mean(name, of_kind().map(|it| it.1.as_str()));
            return Err(Error::msg(format!("no {kind} is named `{name}`{hint}")));
        };
        if switch.swap(on, SeqCst) != on {
            self.announce(&Changed::List(kind), None);
        }
        Ok(())
    }
}
