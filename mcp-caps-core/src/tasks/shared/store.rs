//! What every use of the tasks in Redis goes through.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

use super::stored::Status;
use crate::{
    Lock,
    cluster::{Link, scripts},
    digest::hex_digest,
    handler::StoredClearance,
    quota::Owner,
    tasks::{TaskTable, record::Record},
    wire::ErrorData,
};

pub(super) static TASKS: LazyLock<redis::Script> = scripts!("tasks.lua");
/// How long a running task outlives every replica, beyond the time for which results are kept.
const ORPHAN_LIFETIME: Duration = Duration::from_hours(24);

pub(crate) struct SharedTasks {
    pub(super) link: Arc<Link>,
    pub(super) table: Arc<TaskTable>,
    /// The bell of each task that runs here, by its key.
    pub(super) kept: Mutex<HashMap<String, Arc<Notify>>>,
    pub(super) keepers: TaskTracker,
    /// Rings when there may be tasks to take over, with whether a lapsed lease counts.
    pub(super) orphaned: tokio::sync::watch::Sender<bool>,
}

/// An id is all that it takes to reach a task, so Redis is given only this.
pub(super) fn key_of(id: &str) -> String {
    hex_digest(id)
}

impl SharedTasks {
    pub(crate) fn new(link: Arc<Link>, table: Arc<TaskTable>) -> Arc<Self> {
        Arc::new(Self {
            link,
            table,
            kept: Mutex::default(),
            keepers: TaskTracker::new(),
            orphaned: Default::default(),
        })
    }

    /// A task was answered, cancelled or handed over.
    pub(crate) fn hear_input(&self, key: &str) {
        match self.kept.locked().get(key) {
            Some(bell) => bell.notify_one(),
            None if key == "nobody" => self.orphaned.send_modify(|_| {}),
            None => {}
        }
    }

    pub(crate) fn hear_status(&self, key: &str) {
        self.table.watchers.tell(|| key.into());
    }

    pub(crate) fn look_for_orphans(&self, trusts_leases: bool) {
        self.orphaned.send_replace(trusts_leases);
    }

    /// For when messages may have been missed.
    pub(crate) fn catch_up(&self) {
        self.kept.locked().values().for_each(|it| it.notify_one());
        self.table.watchers.tell_all();
    }

    /// Completes when the last state of each task that ran here is stored.
    pub(crate) async fn settled(&self) {
        self.keepers.close();
        self.keepers.wait().await;
    }

    pub(super) fn seal(
        &self,
        key: &str,
        part: &str,
        header: &impl Serialize,
        payload: &[u8],
    ) -> Vec<u8> {
        self.link.seal(&format!("task:{key} {part}"), header, payload)
    }

    pub(super) fn open<T: DeserializeOwned>(
        &self,
        key: &str,
        part: &str,
        sealed: &[u8],
    ) -> Result<(T, Vec<u8>), ErrorData> {
        self.link.open(&format!("task:{key} {part}"), sealed)
    }

    pub(super) fn sealed_status(
        &self,
        id: &str,
        record: &Record,
        earlier: &StoredClearance,
    ) -> Vec<u8> {
        let task = record.describe(id, self.table.limits.task_retention);
        self.seal(&key_of(id), "status", &Status::of(id, record, earlier), task.as_bytes())
    }

    pub(super) fn name_of(&self, owner: &Owner) -> String {
        owner.0.as_ref().map_or("nobody".into(), |it| self.link.pseudonym(it))
    }

    pub(super) fn lifetime(&self, is_running: bool) -> u64 {
        let more = if is_running { ORPHAN_LIFETIME } else { Duration::ZERO };
        crate::cluster::millis(self.table.limits.task_retention.saturating_add(more))
    }
}
