//! Taking over the tasks that other replicas have handed over, or lost with their lease.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;

use super::{
    store::{SharedTasks, TASKS},
    stored::{Known, Restart, Status},
};
use crate::{
    Lock,
    digest::unguessable_id,
    handler::CallState,
    tasks::{NewTask, record::Ending},
    wire::ErrorData,
};

/// Few enough that other replicas get their share.
const AT_ONCE: usize = 64;
/// A task that was lost this often, with no step between, may be what brings its replicas down.
const MOST_LOSSES: u32 = 5;

/// A task that is now this replica's, and is yet to be resumed or failed.
pub(crate) struct Orphan {
    tasks: Arc<SharedTasks>,
    status: Status,
    fence: String,
}

impl SharedTasks {
    /// Gives `resume` each `replay` task that this replica has won, and fails the others, until the
    /// server begins to stop. A claim is never cut short, or its task would have no keeper.
    pub(crate) async fn take_over(self: &Arc<Self>, resume: impl Fn(Orphan, Restart)) {
        let (mut orphaned, shutdown, mut cursor) =
            (self.orphaned.subscribe(), &self.table.shutdown, None);
        while !shutdown.closing.is_cancelled() {
            let trusts_leases =
                if cursor.is_none() { *orphaned.borrow_and_update() } else { *orphaned.borrow() };
            let arguments =
                (trusts_leases, AT_ONCE, cursor.take().unwrap_or_else(|| "-".to_owned()));
            let mut orphans: Vec<(String, Vec<u8>)>;
            (cursor, orphans) =
                self.link.run(&TASKS, "orphans", arguments).await.unwrap_or_default();
            // One that cannot be read here is left to a replica that has its key.
            orphans.retain(|(key, status)| {
                !self.kept.locked().contains_key(key)
                    && self.open::<Status>(key, "status", status).is_ok()
            });
            let claiming = shutdown.work.token();
            for (orphan, restart) in
                join_all(orphans.iter().map(|it| self.claim(&it.0))).await.into_iter().flatten()
            {
                match restart {
                    Ok(restart) => resume(orphan, restart),
                    Err(error) => orphan.fail(error),
                }
            }
            drop(claiming);
            if cursor.is_none() {
                shutdown.closing.run_until_cancelled(orphaned.changed()).await;
            }
        }
    }

    async fn claim(self: &Arc<Self>, key: &str) -> Option<(Orphan, Result<Restart, ErrorData>)> {
        let fence = unguessable_id();
        let fields: HashMap<String, Vec<u8>> =
            self.link.insist(&TASKS, "claim", (key, &fence, self.lifetime(true))).await;
        let (status, _) = self.open(key, "status", fields.get("status")?).ok()?;
        Some((Orphan { tasks: self.clone(), status, fence }, self.restart(key, &fields)))
    }

    fn restart(&self, key: &str, fields: &HashMap<String, Vec<u8>>) -> Result<Restart, ErrorData> {
        let lost = |why| {
            ErrorData::internal_error(
                format!("the replica that ran this task has stopped, and {why}"),
                None,
            )
        };
        let sealed = fields.get("restart").filter(|it| !it.is_empty());
        let sealed = sealed
            .ok_or_else(|| lost("its tool has no `replay`, so it is not run again".into()))?;
        let losses =
            fields.get("losses").and_then(|it| str::from_utf8(it).ok()?.parse().ok()).unwrap_or(0);
        (losses < MOST_LOSSES)
            .ok_or_else(|| lost(format!("so have the {} before it", losses - 1)))?;
        let (mut restart, _): (Restart, _) = self.open(key, "restart", sealed)?;
        for (_, sealed) in fields.iter().filter(|it| it.0.starts_with("known:")) {
            let (Known { identity, value }, _) = self.open(key, "known", sealed)?;
            restart.transcript.insert(identity, value);
        }
        Ok(restart)
    }
}

impl Orphan {
    /// The task, for `call` to go on with.
    pub(crate) fn resume(self, call: &Arc<CallState>) -> NewTask {
        NewTask { is_resumed: true, ..self.keep(Some(call)) }
    }

    pub(crate) fn fail(self, error: ErrorData) {
        let table = self.tasks.table.clone();
        table.finish(&self.keep(None).id, Ending::Failed(error));
    }

    fn keep(self, replayed: Option<&Arc<CallState>>) -> NewTask {
        let Self { tasks, status, fence } = self;
        let (task, keeper) =
            tasks.keeper(status.id.clone(), status.record(), (fence, status.clearance), replayed);
        tasks.spawn(keeper.run());
        task
    }
}
