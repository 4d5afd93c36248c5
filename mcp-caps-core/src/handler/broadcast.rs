//! Carrying changes and switches between replicas.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::listener::Changed;
use crate::{
    Lock,
    cluster::{Link, NOTHING, Topic, scripts},
    manifest::Kind,
    wire::ErrorData,
};

static SWITCHES: LazyLock<redis::Script> = scripts!("switches.lua");
/// With more than this waiting, the others are told that anything may have changed.
const MOST_UNSENT: usize = 16_384;
const CHANGES_PER_MESSAGE: usize = 64;

/// A change, and the id of the only caller whom it is for.
pub(super) type Announcement = (Changed, Option<String>);

pub(crate) struct Broadcast {
    pub(crate) link: Arc<Link>,
    state: Mutex<State>,
    bell: Notify,
}

#[derive(Default)]
struct State {
    unsent: Vec<Announcement>,
    has_lost_some: bool,
    /// Each switch that was ever set, by its field in Redis.
    switches: HashMap<String, (Switch, Progress)>,
    switches_set: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unsent,
    /// Until it is heard back, whatever else is heard is older.
    Sent,
    Settled,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Switch {
    pub(super) kind: Kind,
    pub(super) name: String,
    pub(super) on: bool,
    /// The replica that set it, and its count of those.
    by: (String, u64),
}

#[derive(Serialize, Deserialize)]
struct Changes {
    from: String,
    /// `None` for anything at all.
    changes: Option<Vec<Announcement>>,
}

impl Broadcast {
    pub(crate) fn new(link: Arc<Link>) -> Self {
        Self { link, state: Mutex::default(), bell: Notify::new() }
    }

    pub(super) fn announce(&self, announcement: Announcement) {
        let mut state = self.state.locked();
        match state.unsent.len() {
            ..MOST_UNSENT => state.unsent.push(announcement),
            _ => state.has_lost_some = true,
        }
        self.bell.notify_one();
    }

    /// `apply` runs in turn with the switches that are heard.
    pub(super) fn switch<E>(
        &self,
        kind: Kind,
        name: &str,
        on: bool,
        apply: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        let mut state = self.state.locked();
        apply()?;
        state.switches_set += 1;
        let switch =
            Switch { kind, name: name.into(), on, by: (self.link.id.clone(), state.switches_set) };
        state.switches.insert(switch.field(), (switch, Progress::Unsent));
        self.bell.notify_one();
        Ok(())
    }

    /// Never ends.
    pub(crate) async fn keep_sending(&self) {
        loop {
            self.bell.notified().await;
            if self.send().await.is_err() {
                tokio::time::sleep(self.link.lease / 20).await;
                self.bell.notify_one();
            }
        }
    }

    pub(crate) async fn send(&self) -> Result<(), ErrorData> {
        let unsent: Vec<_> = self
            .state
            .locked()
            .switches
            .values()
            .filter(|it| it.1 == Progress::Unsent)
            .cloned()
            .collect();
        for (switch, _) in unsent {
            self.link.run::<()>(&SWITCHES, "set", (switch.field(), self.sealed(&switch))).await?;
            let mut state = self.state.locked();
            let own = state.switches.get_mut(&switch.field());
            own.filter(|it| it.0 == switch && it.1 == Progress::Unsent)
                .into_iter()
                .for_each(|it| it.1 = Progress::Sent);
        }
        let (unsent, has_lost_some) = {
            let State { unsent, has_lost_some, .. } = &mut *self.state.locked();
            (std::mem::take(unsent), std::mem::take(has_lost_some))
        };
        let messages = unsent.chunks(CHANGES_PER_MESSAGE).map(|it| Some(it.to_vec()));
        for changes in has_lost_some.then_some(None).into_iter().chain(messages).collect::<Vec<_>>()
        {
            let sent = self
                .link
                .publish(Topic::Changes, &Changes { from: self.link.id.clone(), changes })
                .await;
            sent.inspect_err(|_| self.state.locked().has_lost_some = true)?;
        }
        Ok(())
    }

    /// Another replica's changes, or `None` if anything may have changed.
    pub(super) fn read_changes(
        &self,
        message: &[u8],
    ) -> Result<Option<Vec<Announcement>>, ErrorData> {
        let (Changes { from, changes }, _) = self.link.open(Topic::Changes.name(), message)?;
        Ok(if from == self.link.id { Some(Vec::new()) } else { changes })
    }

    /// Gives it to `apply`, unless this replica has set it since.
    pub(super) fn hear_switch(
        &self,
        sealed: &[u8],
        apply: impl Fn(&Switch),
    ) -> Result<(), ErrorData> {
        let (switch, _): (Switch, _) = self.link.open(Topic::Switches.name(), sealed)?;
        let mut state = self.state.locked();
        let known = state.switches.get(&switch.field());
        if known.is_none_or(|it| it.1 == Progress::Settled || it.0 == switch) {
            apply(&switch);
            state.switches.insert(switch.field(), (switch, Progress::Settled));
        }
        Ok(())
    }

    /// Also writes them back: for a Redis that has lost them, and under the newest key.
    pub(super) async fn load_switches(&self, apply: impl Fn(&Switch)) -> Result<(), ErrorData> {
        let sent = |it: &&mut (Switch, Progress)| it.1 == Progress::Sent;
        self.state
            .locked()
            .switches
            .values_mut()
            .filter(sent)
            .for_each(|it| it.1 = Progress::Settled);
        let stored: HashMap<String, Vec<u8>> = self.link.run(&SWITCHES, "all", NOTHING).await?;
        stored.values().for_each(|it| drop(self.hear_switch(it, &apply)));
        let known = self.state.locked().switches.clone();
        for (field, (switch, _)) in known.iter().filter(|it| it.1.1 == Progress::Settled) {
            let seen = stored.get(field).map_or(&[][..], Vec::as_slice);
            self.link.run::<()>(&SWITCHES, "restore", (field, seen, self.sealed(switch))).await?;
        }
        Ok(())
    }

    fn sealed(&self, switch: &Switch) -> Vec<u8> {
        self.link.seal(Topic::Switches.name(), switch, &[])
    }
}

impl Switch {
    fn field(&self) -> String {
        crate::digest::hex_digest(format!("{} {}", self.kind, self.name))
    }
}
