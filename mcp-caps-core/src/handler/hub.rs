//! Who listens for which changes, and which handlers are switched on.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use tokio::sync::Notify;

use super::{Error, Result};
use crate::{Lock, manifest::Kind, quota::Share, schema::did_you_mean};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Changed {
    List(Kind),
    Resource(String),
}

#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) lists: Vec<Kind>,
    /// Each subscribed URI as the client spelled it, under its decoded form.
    resources: HashMap<String, (String, Share)>,
}

impl Interests {
    /// False if there are already `most` subscriptions.
    pub(crate) fn subscribe(&mut self, uri: &str, bytes: Share, most: usize) -> bool {
        let key = decoded(uri);
        let has_room = self.resources.len() < most || self.resources.contains_key(&key);
        if has_room {
            self.resources.insert(key, (uri.to_owned(), bytes));
        }
        has_room
    }

    pub(crate) fn unsubscribe(&mut self, uri: &str) {
        self.resources.remove(&decoded(uri));
    }
}

fn decoded(uri: &str) -> String {
    percent_encoding::percent_decode_str(uri).decode_utf8_lossy().into_owned()
}

/// One client's ear. Repeats of a change merge, so a slow client costs bounded memory.
pub(crate) struct Listener {
    pub(crate) interests: Mutex<Interests>,
    pending: Mutex<Pending>,
    bell: Notify,
}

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

    fn hear(&self, change: &Changed) {
        let interests = self.interests.locked();
        let wanted = match change {
            Changed::List(kind) => interests.lists.contains(kind).then(|| change.clone()),
            Changed::Resource(uri) => {
                let subscribed =
                    interests.resources.get(uri).or_else(|| interests.resources.get(&decoded(uri)));
                subscribed.map(|it| Changed::Resource(it.0.clone()))
            }
        };
        if let Some(change) = wanted {
            self.pending.locked().push(change);
            self.bell.notify_one();
        }
    }
}

/// A server's listeners, and the switch of each of its handlers.
pub(crate) struct Hub {
    listeners: Mutex<Vec<Weak<Listener>>>,
    switches: Vec<(Kind, String, AtomicBool)>,
}

impl Hub {
    pub(crate) fn new(handlers: impl Iterator<Item = (Kind, String, bool)>) -> Self {
        let switches = handlers.map(|(kind, name, is_on)| (kind, name, is_on.into())).collect();
        Self { listeners: Mutex::default(), switches }
    }

    pub(crate) fn is_enabled(&self, handler: usize) -> bool {
        self.switches[handler].2.load(SeqCst)
    }

    pub(crate) fn listen(&self, interests: Interests) -> Arc<Listener> {
        let listener = Arc::new(Listener {
            interests: interests.into(),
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

    pub(super) fn announce(&self, change: &Changed) {
        self.listeners.locked().retain(|it| it.upgrade().inspect(|it| it.hear(change)).is_some());
    }

    pub(super) fn switch(&self, kind: Kind, name: &str, on: bool) -> Result<()> {
        let of_kind = || self.switches.iter().filter(|it| it.0 == kind);
        let Some((.., switch)) = of_kind().find(|it| it.1 == name) else {
            let hint = did_you_mean(name, of_kind().map(|it| it.1.as_str()));
            return Err(Error::msg(format!("no {kind} is named `{name}`{hint}")));
        };
        if switch.swap(on, SeqCst) != on {
            self.announce(&Changed::List(kind));
        }
        Ok(())
    }
}
