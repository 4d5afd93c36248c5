//! Who wants to hear when a task's status changes.

use std::{
    collections::HashMap,
    mem::DropGuard,
    sync::{Arc, Mutex},
};

use crate::{
    Lock,
    digest::hex_digest,
    handler::{Changed, Listener},
};

/// By the digest of the task's id, which is all that other replicas say of it.
#[derive(Default)]
pub(crate) struct Watchers(Mutex<HashMap<String, Watched>>);

struct Watched {
    id: String,
    listeners: Vec<Arc<Listener>>,
}

impl Watchers {
    /// Until what this gives is dropped. The listener hears of the task once at the start, in case
    /// it has changed already.
    pub(crate) fn watch<'a>(
        &'a self,
        id: &str,
        listener: &'a Arc<Listener>,
    ) -> impl Send + use<'a> {
        let key = hex_digest(id);
        let unwatched = || Watched { id: id.into(), listeners: Vec::new() };
        self.0
            .locked()
            .entry(key.clone())
            .or_insert_with(unwatched)
            .listeners
            .push(listener.clone());
        listener.tell(Changed::Task(id.into()));
        DropGuard::new(key, move |key| {
            let mut all = self.0.locked();
            let Some(Watched { listeners, .. }) = all.get_mut(&key) else { return };
            listeners.retain(|it| !Arc::ptr_eq(it, listener));
            if listeners.is_empty() {
                all.remove(&key);
            }
        })
    }

    /// `key` is worked out only if anyone watches any task.
    pub(super) fn tell(&self, key: impl FnOnce() -> String) {
        let all = self.0.locked();
        (!all.is_empty()).then(|| all.get(&key())).flatten().inspect(|it| it.tell());
    }

    #[cfg(feature = "redis")]
    pub(super) fn tell_all(&self) {
        self.0.locked().values().for_each(Watched::tell);
    }
}

impl Watched {
    fn tell(&self) {
        self.listeners.iter().for_each(|it| it.tell(Changed::Task(self.id.clone())));
    }
}
