//! Announcing changes to every client that listens for them.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
};

use tokio::sync::Notify;

use super::{
    Call, Error, Result,
    param::{Lent, Notifier},
};
use crate::{
    Lock,
    manifest::{Kind, Role},
    schema::did_you_mean,
    vocabulary::Feature,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Changed {
    List(Kind),
    Resource(String),
}

#[derive(Default)]
pub(crate) struct Interests {
    pub(crate) lists: Vec<Kind>,
    /// Each subscribed URI as the client spelled it, under its decoded form.
    resources: HashMap<String, String>,
}

impl Interests {
    /// False if there are already `most` subscriptions.
    pub(crate) fn subscribe(&mut self, uri: &str, most: usize) -> bool {
        let key = decoded(uri);
        let has_room = self.resources.len() < most || self.resources.contains_key(&key);
        if has_room {
            self.resources.insert(key, uri.to_owned());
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
    pending: Mutex<BTreeSet<Changed>>,
    bell: Notify,
}

impl Listener {
    pub(crate) async fn next(&self) -> Changed {
        loop {
            if let Some(change) = self.pending.locked().pop_first() {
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
                subscribed.cloned().map(Changed::Resource)
            }
        };
        if let Some(change) = wanted {
            self.pending.locked().insert(change);
            self.bell.notify_one();
        }
    }
}

/// A server's listeners, and the switch of each of its handlers.
pub(crate) struct Hub {
    listeners: Mutex<Vec<Weak<Listener>>>,
    switches: Vec<(Kind, String, AtomicBool)>,
    flips: AtomicU64,
}

impl Hub {
    pub(crate) fn new(handlers: impl Iterator<Item = (Kind, String, bool)>) -> Self {
        let switches = handlers.map(|(kind, name, is_on)| (kind, name, is_on.into())).collect();
        Self { listeners: Mutex::default(), switches, flips: 0.into() }
    }

    pub(crate) fn is_enabled(&self, handler: usize) -> bool {
        self.switches[handler].2.load(SeqCst)
    }

    /// Changes whenever a handler is switched.
    pub(crate) fn version(&self) -> u64 {
        self.flips.load(SeqCst)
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

    fn announce(&self, change: &Changed) {
        self.listeners.locked().retain(|it| it.upgrade().inspect(|it| it.hear(change)).is_some());
    }

    fn switch(&self, kind: Kind, name: &str, on: bool) -> Result<()> {
        let of_kind = || self.switches.iter().filter(|it| it.0 == kind);
        let Some((.., switch)) = of_kind().find(|it| it.1 == name) else {
            let hint = did_you_mean(name, of_kind().map(|it| it.1.as_str()));
            return Err(Error::msg(format!("no {kind} is named `{name}`{hint}")));
        };
        if switch.swap(on, SeqCst) != on {
            self.flips.fetch_add(1, SeqCst);
            self.announce(&Changed::List(kind));
        }
        Ok(())
    }
}

macro_rules! list_handles {
    ($($(#[$doc:meta])* $name:ident: $kind:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// A clone can outlive the call.
        #[derive(Clone)]
        pub struct $name {
            hub: Arc<Hub>,
            prefix: String,
        }

        impl $name {
            /// Tells the clients that listen to fetch the list again.
            pub fn notify(&self) {
                self.hub.announce(&Changed::List(Kind::$kind));
            }

            /// Lists and serves a handler of this server again, for every client.
            ///
            /// # Errors
            ///
            /// If no handler of this kind has that name.
            pub fn enable(&self, name: &str) -> Result<()> {
                self.hub.switch(Kind::$kind, &format!("{}{name}", self.prefix), true)
            }

            /// Stops listing and serving a handler of this server, for every client.
            ///
            /// # Errors
            ///
            /// If no handler of this kind has that name.
            pub fn disable(&self, name: &str) -> Result<()> {
                self.hub.switch(Kind::$kind, &format!("{}{name}", self.prefix), false)
            }
        }

        impl Lent for $name {
            type Reach = Notifier;
            const ROLE: Role = Role::Feature(Feature::$name);

            fn for_call(call: &Arc<Call>) -> Self {
                Self { hub: call.hub.clone(), prefix: call.prefix.clone() }
            }
        }
    )*};
}

list_handles! {
    /// Announces a change to the list of tools. Taking it advertises `tools.listChanged`.
    ToolsChanged: Tool;
    /// Announces a change to the list of prompts. Taking it advertises `prompts.listChanged`.
    PromptsChanged: Prompt;
    /// Announces a change to the list of resources. Taking it advertises `resources.listChanged`.
    ResourcesChanged: Resource;
}

/// Announces that a resource's content changed. Taking it advertises `resources.subscribe`.
///
/// A clone can outlive the call.
#[derive(Clone)]
pub struct ResourceUpdates(Arc<Hub>);

impl ResourceUpdates {
    /// Tells the clients that subscribed to `uri`, however they percent-encoded it.
    pub fn notify(&self, uri: impl Into<String>) {
        self.0.announce(&Changed::Resource(uri.into()));
    }
}

impl Lent for ResourceUpdates {
    type Reach = Notifier;
    const ROLE: Role = Role::Feature(Feature::ResourceUpdates);

    fn for_call(call: &Arc<Call>) -> Self {
        Self(call.hub.clone())
    }
}
