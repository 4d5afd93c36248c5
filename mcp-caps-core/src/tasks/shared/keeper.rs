//! Keeping a task's record in Redis up to date, for as long as the task is this replica's.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    store::{SharedTasks, TASKS, key_of},
    stored::{Known, Restart, field_of, identity_of},
};
use crate::{
    Lock,
    digest::unguessable_id,
    handler::{CallState, Checkpoint, StoredClearance},
    quota::{Owner, past_share},
    tasks::{
        NewTask,
        record::{Ending, Record},
        table::{PLACES, RESULTS},
    },
    wire::{ErrorData, over_limit, shut_down},
};

/// A record is written at least this often, so that it does not expire.
const REFRESH: Duration = Duration::from_hours(1);
/// How often a task that is to be handed over is looked at, while it is inside a step.
const WHILE_LEAVING: Duration = Duration::from_millis(20);

pub(super) struct Keeper {
    tasks: Arc<SharedTasks>,
    id: String,
    key: String,
    /// Only the run that the record names can write to it.
    fence: String,
    earlier: StoredClearance,
    bell: Arc<Notify>,
    cancellation: CancellationToken,
    /// Its handler, if that can be run again elsewhere.
    replayed: Option<Arc<CallState>>,
    checkpoints: mpsc::UnboundedReceiver<Checkpoint>,
    unsaved: Vec<Checkpoint>,
    /// When what clients see last changed, as of the last save.
    saved_as_of: jiff::Timestamp,
}

impl SharedTasks {
    /// Gives the task once it is stored. `restart` is for a `replay` handler.
    pub(crate) async fn create(
        self: &Arc<Self>,
        owner: &Owner,
        call: &Arc<CallState>,
        restart: Option<Restart>,
    ) -> Result<NewTask, ErrorData> {
        self.link.require_connection()?;
        let record = Record { standing: Some(call.standing.clone()), ..Record::new(owner.clone()) };
        let (id, owner, earlier) = (unguessable_id(), self.name_of(owner), StoredClearance::NONE);
        let status = self.sealed_status(&id, &record, &earlier);
        let (task, keeper) =
            self.keeper(id, record, (unguessable_id(), earlier), restart.as_ref().map(|_| call));
        let restart = restart.map_or_default(|mut restart| {
            let mailbox = call.mailbox();
            (restart.volunteered, restart.transcript) =
                (mailbox.volunteered.clone(), mailbox.transcript.clone().unwrap_or_default());
            drop(mailbox);
            self.seal(&keeper.key, "restart", &restart, &[])
        });
        // If the request ends first, or the reply from Redis is lost, a record may be left to end.
        let abandoned = task.cancellation.clone().drop_guard();
        let (stored, is_stored) = oneshot::channel();
        self.spawn(async move {
            let (tasks, limits) = (keeper.tasks.clone(), &keeper.tasks.table.limits);
            let arguments = (
                &keeper.key,
                &keeper.fence,
                owner,
                status,
                restart,
                tasks.lifetime(true),
                limits.tasks,
                limits.task_bytes,
            );
            let obstacle: Result<Option<String>, _> =
                tasks.link.run(&TASKS, "create", arguments).await;
            let may_exist = !matches!(obstacle, Ok(Some(_)));
            drop(
                stored
                    .send(obstacle.and_then(|it| it.map_or(Ok(()), |it| Err(tasks.refusal(&it))))),
            );
            if may_exist {
                keeper.run().await;
            }
        });
        let outcome = is_stored.await.unwrap_or_else(|_| Err(shut_down()));
        outcome.inspect_err(|_| call.mailbox().checkpoints = None)?;
        abandoned.disarm();
        Ok(task)
    }

    /// Puts the working copy into the table, where it stays as long as its keeper lasts.
    pub(super) fn keeper(
        self: &Arc<Self>,
        id: String,
        record: Record,
        (fence, earlier): (String, StoredClearance),
        replayed: Option<&Arc<CallState>>,
    ) -> (NewTask, Keeper) {
        let (key, bell, (sender, checkpoints)) =
            (key_of(&id), Arc::new(Notify::new()), mpsc::unbounded_channel());
        replayed.inspect(|it| it.mailbox().checkpoints = Some(sender.clone()));
        self.kept.locked().insert(key.clone(), bell.clone());
        let saved_as_of = record.updated;
        let task = self.table.insert_copy(&id, record, bell.clone());
        let (tasks, cancellation, replayed) =
            (self.clone(), task.cancellation.clone(), replayed.cloned());
        (
            task,
            Keeper {
                tasks,
                id,
                key,
                fence,
                earlier,
                bell,
                cancellation,
                replayed,
                checkpoints,
                unsaved: Vec::new(),
                saved_as_of,
            },
        )
    }

    /// A shutdown waits for it.
    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        crate::spawn(self.keepers.track_future(self.table.shutdown.work.track_future(work)));
    }

    fn refusal(&self, obstacle: &str) -> ErrorData {
        let limits = &self.table.limits;
        let (limit, what) = if obstacle.ends_with("tasks") {
            (limits.tasks, PLACES)
        } else {
            (limits.task_bytes, RESULTS)
        };
        if obstacle.starts_with("share") {
            past_share(limit, what)
        } else {
            over_limit(limit, what)
        }
    }
}

impl Keeper {
    pub(super) async fn run(mut self) {
        let (table, shutdown) = (self.tasks.table.clone(), self.tasks.table.shutdown.clone());
        loop {
            let must_leave = self.replayed.is_some() && shutdown.closing.is_cancelled();
            let mut has_news = true;
            tokio::select! {
                biased;
                () = self.cancellation.cancelled() => table.finish(&self.id, Ending::Cancelled),
                () = self.bell.notified() => {}
                1.. = self.checkpoints.recv_many(&mut self.unsaved, 1024) => {}
                () = shutdown.over.cancelled() => {}
                () = shutdown.closing.cancelled(), if self.replayed.is_some() && !must_leave => has_news = false,
                () = tokio::time::sleep(if must_leave { WHILE_LEAVING } else { REFRESH }) => has_news = !must_leave,
            }
            if shutdown.over.is_cancelled() && self.replayed.is_none() {
                table.finish(&self.id, Ending::Failed(shut_down()));
            }
            let is_leaving = self.replayed.as_ref().is_some_and(|call| {
                let waiting = self.unsaved.iter().filter(|it| !it.stored.is_closed()).count();
                let is_asking = table.look(&self.id, |it| !it.questions.is_empty()) == Some(true);
                let mailbox = call.mailbox();
                let is_between_steps =
                    waiting == if is_asking { mailbox.steps_running } else { mailbox.steps_open };
                shutdown.over.is_cancelled()
                    || (shutdown.closing.is_cancelled() && is_between_steps)
            });
            if (has_news || is_leaving) && !self.save(is_leaving).await {
                return;
            }
        }
    }

    /// False once the task has ended, or is no longer this replica's.
    async fn save(&mut self, is_leaving: bool) -> bool {
        let Self { tasks, id, key, fence, earlier, .. } = &*self;
        let looked = tasks.table.look(id, |record| {
            let awaited =
                record.questions.iter().map(|it| (field_of(id, identity_of(&it.1)), Vec::new()));
            let is_cancelled = record.ending.as_ref().map(|it| matches!(it, Ending::Cancelled));
            (
                tasks.sealed_status(id, record, earlier),
                awaited.collect::<Vec<_>>(),
                is_cancelled,
                record.updated,
            )
        });
        let Some((status, mut fields, ending, updated)) = looked else { return false };
        if let Some(is_cancelled) = ending {
            let arguments = (key, fence, status, tasks.lifetime(false), is_cancelled);
            tasks.link.insist::<()>(&TASKS, "finish", arguments).await;
            return false;
        }
        // Its handler must have stopped by the time that another replica starts it.
        if is_leaving {
            self.cancellation.cancel();
        }
        fields.extend(self.unsaved.iter().filter_map(|it| it.step.clone()).map(
            |(identity, value)| {
                (field_of(id, &identity), tasks.seal(key, "known", &Known { identity, value }, &[]))
            },
        ));
        let arguments = (
            key,
            fence,
            status,
            tasks.lifetime(true),
            is_leaving,
            updated != self.saved_as_of,
            fields,
        );
        let saved: Option<(bool, Vec<Vec<u8>>)> =
            tasks.link.insist(&TASKS, "save", arguments).await;
        let Some((is_too_large, answers)) = saved.filter(|_| !is_leaving) else { return false };
        if is_too_large {
            let most = tasks.table.limits.task_bytes / 4;
            let problem = format!(
                "its steps and answers are past the limit of {most} bytes for one task, or its caller's share"
            );
            tasks.table.finish(id, Ending::Failed(ErrorData::internal_error(problem, None)));
            return true;
        }
        for (Known { identity, value }, _) in
            answers.iter().filter_map(|it| tasks.open(key, "known", it).ok())
        {
            tasks.table.edit(id, |record| {
                record.answer(|it| (identity_of(it) == identity).then(|| value.clone()))
            });
        }
        // No new step begins on a replica that is stopping, so that those under way can run out.
        let is_closing = tasks.table.shutdown.closing.is_cancelled();
        let passing =
            self.unsaved.extract_if(.., |it| !is_closing || it.is_nested || it.step.is_some());
        passing.for_each(|it| _ = it.stored.send(()));
        self.saved_as_of = updated;
        true
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.cancellation.cancel();
        self.tasks.table.remove_copy(&self.id);
        self.tasks.kept.locked().remove(&self.key);
    }
}
