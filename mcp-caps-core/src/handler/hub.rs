//! Who listens for changes, and which handlers are switched on.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use super::{
    Error, Result,
    listener::{Changed, Interests, IsSame, Listener},
};
use crate::{
    Lock,
    manifest::{Implications, Kind},
    schema::did_you_mean,
};
#[cfg(feature = "redis")]
use {
    super::broadcast::{Broadcast, Switch},
    crate::wire::ErrorData,
};

/// What a server's handlers share: its listeners, the switch of each handler, and its scopes.
pub(crate) struct Hub {
    pub(crate) implications: Arc<Implications>,
    listeners: Mutex<Vec<Weak<Listener>>>,
    switches: Vec<(Kind, String, AtomicBool)>,
    tool_changes: AtomicU64,
    #[cfg(feature = "redis")]
    pub(crate) broadcast: Option<Broadcast>,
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
            #[cfg(feature = "redis")]
            broadcast: None,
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
        let listener = Listener::new(interests, is_same);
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
    pub(super) fn announce(&self, change: Changed, only: Option<&str>) {
        self.announce_here(&change, only);
        #[cfg(feature = "redis")]
        if let Some(broadcast) = &self.broadcast {
            broadcast.announce((change, only.map(Into::into)));
        }
    }

    pub(super) fn switch(&self, kind: Kind, name: &str, on: bool) -> Result<()> {
        #[cfg(feature = "redis")]
        if let Some(broadcast) = &self.broadcast {
            return broadcast.switch(kind, name, on, || self.switch_here(kind, name, on));
        }
        self.switch_here(kind, name, on)
    }

    fn announce_here(&self, change: &Changed, only: Option<&str>) {
        self.tool_changes.fetch_add((*change == Changed::List(Kind::Tool)).into(), SeqCst);
        self.each_listener(|it| it.hear(change, only));
    }

    fn each_listener(&self, visit: impl Fn(&Listener)) {
        self.listeners.locked().retain(|it| it.upgrade().inspect(|it| visit(it)).is_some());
    }

    fn switch_here(&self, kind: Kind, name: &str, on: bool) -> Result<()> {
        let of_kind = || self.switches.iter().filter(|it| it.0 == kind);
        let Some((.., switch)) = of_kind().find(|it| it.1 == name) else {
            let hint = did_you_mean(name, of_kind().map(|it| it.1.as_str()));
            return Err(Error::msg(format!("no {kind} is named `{name}`{hint}")));
        };
        if switch.swap(on, SeqCst) != on {
            self.announce_here(&Changed::List(kind), None);
        }
        Ok(())
    }
}

/// What comes from other replicas.
#[cfg(feature = "redis")]
impl Hub {
    pub(crate) fn broadcasting(self, broadcast: Option<Broadcast>) -> Self {
        Self { broadcast, ..self }
    }

    pub(crate) fn broadcast(&self) -> &Broadcast {
        self.broadcast.as_ref().expect("only a replica hears from others")
    }

    pub(crate) fn hear_changes(&self, message: &[u8]) -> Result<(), ErrorData> {
        match self.broadcast().read_changes(message)? {
            Some(changes) => {
                changes.iter().for_each(|it| self.announce_here(&it.0, it.1.as_deref()))
            }
            None => self.assume_changes(),
        }
        Ok(())
    }

    pub(crate) fn hear_switch(&self, message: &[u8]) -> Result<(), ErrorData> {
        self.broadcast().hear_switch(message, |it| self.apply(it))
    }

    pub(crate) async fn load_switches(&self) -> Result<(), ErrorData> {
        self.broadcast().load_switches(|it| self.apply(it)).await
    }

    pub(crate) fn assume_changes(&self) {
        self.tool_changes.fetch_add(1, SeqCst);
        self.each_listener(Listener::assume_changes);
    }

    /// Another build may have handlers that this one lacks.
    fn apply(&self, switch: &Switch) {
        drop(self.switch_here(switch.kind, &switch.name, switch.on));
    }
}
