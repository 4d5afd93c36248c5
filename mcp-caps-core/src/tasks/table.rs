//! The records of a server's tasks, and how long each is kept.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
};

use jiff::Timestamp;
use tokio::{sync::Notify, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{
    record::{Ending, Record},
    watchers::Watchers,
};
use crate::{
    Limits, Lock,
    digest::{hex_digest, unguessable_id},
    handler::{Answers, Origin},
    quota::{Owner, Quota, Share},
    shutdown::Shutdown,
    vocabulary::{Need, Refusal},
    wire::{ErrorData, JsonObject},
};

pub(super) const PLACES: &str = "tasks";
pub(super) const RESULTS: &str = "bytes of task results";

pub(crate) struct TaskTable {
    pub(super) limits: Limits,
    pub(super) shutdown: Shutdown,
    /// Fires when no client can fetch a task any more.
    pub(super) unreachable: CancellationToken,
    pub(super) calls: Arc<Quota>,
    pub(crate) watchers: Watchers,
    places: Arc<Quota>,
    results: Arc<Quota>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    rows: HashMap<String, Row>,
    /// Finished tasks by expiry, so that nothing scans the rows.
    finished: BTreeSet<(Instant, String)>,
    /// Those that make way when the table is full: cancelled ones, and then fetched ones.
    cancelled: BTreeSet<(Instant, String)>,
    fetched: BTreeSet<(Instant, String)>,
}

struct Row {
    record: Record,
    cancellation: CancellationToken,
    expiry: Option<Instant>,
    _place: Share,
    result_share: Option<Share>,
    /// Rings at each change, for whoever keeps the record in Redis.
    bell: Option<Arc<Notify>>,
}

/// A task that has a record, and is yet to be given its handler.
pub(crate) struct NewTask {
    pub(super) id: String,
    pub(super) cancellation: CancellationToken,
    pub(super) description: JsonObject,
    /// Another replica began it.
    pub(super) is_resumed: bool,
}

/// Why a task is read. A result that was only sent as a notification may not have arrived.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Fetch,
    Watch,
}

/// Another caller's task is as unknown as one that never was.
pub(super) fn unknown_task(is_shared: bool) -> ErrorData {
    let more = if is_shared { "" } else { ", or belongs to another replica" };
    ErrorData::invalid_params(format!("This task is unknown or expired{more}."), None)
}

impl TaskTable {
    pub(crate) fn new(
        limits: Limits,
        shutdown: Shutdown,
        calls: Arc<Quota>,
        is_shared: bool,
    ) -> Arc<Self> {
        let places = Quota::new(limits.tasks, PLACES);
        let results = Quota::new(limits.task_bytes, RESULTS);
        let unreachable =
            if is_shared { CancellationToken::new() } else { shutdown.over.child_token() };
        Arc::new(Self {
            limits,
            shutdown,
            unreachable,
            calls,
            watchers: Watchers::default(),
            places,
            results,
            table: Mutex::default(),
        })
    }

    /// Cancels every task, and any that is yet to start.
    pub(crate) fn abandon(&self) {
        self.unreachable.cancel();
    }

    pub(crate) fn create(&self, owner: &Owner) -> Result<NewTask, ErrorData> {
        let mut table = self.table.locked();
        table.forget_expired();
        // Other callers' tasks do not make way where that could not help.
        let only_of = || {
            [&self.places, &self.results]
                .iter()
                .any(|it| it.is_exhausted_by(owner))
                .then_some(owner)
        };
        let place = loop {
            match self.results.take(owner, 1).and_then(|_| self.places.take(owner, 1)) {
                Err(_) if table.make_room(only_of()) => {}
                place => break place?,
            }
        };
        Ok(self.insert(&mut table, unguessable_id(), Record::new(owner.clone()), (place, None)))
    }

    /// The working copy of a record in Redis, which has the limits.
    #[cfg(feature = "redis")]
    pub(super) fn insert_copy(&self, id: &str, record: Record, bell: Arc<Notify>) -> NewTask {
        let place = self.places.nothing(&record.owner);
        self.insert(&mut self.table.locked(), id.into(), record, (place, Some(bell)))
    }

    #[cfg(feature = "redis")]
    pub(super) fn remove_copy(&self, id: &str) {
        let mut table = self.table.locked();
        let expiry = table.rows.get(id).and_then(|it| it.expiry);
        table.forget(&(expiry.unwrap_or_else(Instant::now), id.into()));
    }

    #[cfg(feature = "redis")]
    pub(super) fn look<T>(&self, id: &str, look: impl FnOnce(&Record) -> T) -> Option<T> {
        self.table.locked().rows.get(id).map(|it| look(&it.record))
    }

    fn insert(
        &self,
        table: &mut Table,
        id: String,
        record: Record,
        (_place, bell): (Share, Option<Arc<Notify>>),
    ) -> NewTask {
        let (description, cancellation) =
            (record.describe(&id, self.limits.task_retention), CancellationToken::new());
        let row = Row {
            record,
            cancellation: cancellation.clone(),
            expiry: None,
            _place,
            result_share: None,
            bell,
        };
        table.rows.insert(id.clone(), row);
        NewTask { id, cancellation, description, is_resumed: false }
    }

    /// `Ok(Err(..))` if the task's questions need more than this request negotiated.
    pub(crate) fn get(
        &self,
        id: &str,
        origin: &Origin,
        reading: Reading,
    ) -> Result<Result<JsonObject, Refusal>, ErrorData> {
        let mut table = self.table.locked();
        let Row { record, expiry, .. } = table.owned(id, origin)?;
        let needs = record.questions.iter().flat_map(|it| it.1.needs.iter());
        let allowed = origin.negotiation().require(needs.map(Need::Capability));
        let task = allowed.map(|()| record.describe(id, self.limits.task_retention));
        if let Some(expiry) = expiry.filter(|_| reading == Reading::Fetch) {
            table.fetched.insert((expiry, id.to_owned()));
        }
        Ok(task)
    }

    pub(crate) fn answer(
        &self,
        id: &str,
        origin: &Origin,
        mut answers: Answers,
    ) -> Result<(), ErrorData> {
        self.table.locked().owned(id, origin)?;
        self.edit(id, |record| record.answer(|it| answers.remove(&it.key)));
        Ok(())
    }

    pub(crate) fn cancel(&self, id: &str, origin: &Origin) -> Result<(), ErrorData> {
        self.table.locked().owned(id, origin)?.cancellation.cancel();
        self.finish(id, Ending::Cancelled);
        Ok(())
    }

    /// `None` once the task has ended.
    pub(super) fn edit<T>(&self, id: &str, edit: impl FnOnce(&mut Record) -> T) -> Option<T> {
        let mut table = self.table.locked();
        let row = table.running(id)?;
        let (before, output) = (row.record.updated, edit(&mut row.record));
        if row.record.updated != before {
            self.tell(id, row);
        }
        Some(output)
    }

    fn tell(&self, id: &str, row: &Row) {
        match &row.bell {
            Some(bell) => bell.notify_one(),
            None => self.watchers.tell(|| hex_digest(id)),
        }
    }

    /// The first ending stands.
    pub(super) fn finish(&self, id: &str, ending: Ending) {
        let mut table = self.table.locked();
        let Some(row) = table.running(id) else { return };
        let expiry = tokio::time::sleep(self.limits.task_retention).deadline();
        let bytes = match &ending {
            Ending::Completed(result) => result.len(),
            Ending::Failed(error) => error.message.len(),
            Ending::Cancelled => 0,
        };
        if let Ending::Failed(_) = ending {
            row.record.message = ending.reason();
        }
        let is_cancelled = matches!(ending, Ending::Cancelled);
        row.result_share = Some(self.results.owe(&row.record.owner, bytes));
        row.record.questions.clear();
        (row.record.updated, row.record.ending) = (Timestamp::now(), Some(ending));
        row.expiry = Some(expiry);
        self.tell(id, row);
        table.finished.insert((expiry, id.to_owned()));
        table.cancelled.extend(is_cancelled.then(|| (expiry, id.to_owned())));
    }
}

impl Table {
    fn running(&mut self, id: &str) -> Option<&mut Row> {
        self.rows.get_mut(id).filter(|it| it.expiry.is_none())
    }

    fn owned(&mut self, id: &str, origin: &Origin) -> Result<&mut Row, ErrorData> {
        self.forget_expired();
        let row = self
            .rows
            .get_mut(id)
            .filter(|it| it.record.owner == origin.sender.owner)
            .ok_or_else(|| unknown_task(false))?;
        row.record.standing.as_ref().map_or(Ok(()), |it| it.admit(origin.caller()))?;
        Ok(row)
    }

    fn forget_expired(&mut self) {
        while let Some(entry) = self.finished.first().filter(|it| it.0 <= Instant::now()).cloned() {
            self.forget(&entry);
        }
    }

    fn make_room(&mut self, only_of: Option<&Owner>) -> bool {
        let may_go =
            |it: &&(Instant, String)| only_of.is_none_or(|of| self.rows[&it.1].record.owner == *of);
        let spent = self.cancelled.iter().chain(&self.fetched).find(may_go).cloned();
        spent.inspect(|entry| self.forget(entry)).is_some()
    }

    fn forget(&mut self, entry: &(Instant, String)) {
        self.finished.remove(entry);
        self.cancelled.remove(entry);
        self.fetched.remove(entry);
        self.rows.remove(&entry.1);
    }
}
