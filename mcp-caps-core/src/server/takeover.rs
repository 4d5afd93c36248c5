//! Going on with a `replay` task that another replica began.

use std::sync::Arc;

use super::Engine;
use crate::{
    handler::Origin,
    manifest::Kind,
    tasks::{Orphan, Restart},
    wire::ErrorData,
};

impl Engine {
    /// Until the server begins to stop.
    pub(crate) async fn take_over_tasks(self: Arc<Self>) {
        let Some(tasks) = self.shared_tasks.as_ref().filter(|_| self.has_tasks()) else { return };
        let resume = |orphan, restart| {
            drop(crate::spawn(
                self.shutdown.work.track_future(self.clone().take_over(orphan, restart)),
            ))
        };
        tasks.take_over(resume).await;
    }

    async fn take_over(self: Arc<Self>, orphan: Orphan, restart: Restart) {
        let Restart { tool, arguments, meta, sender, client, volunteered, transcript } = restart;
        let changed = |what: &str| {
            ErrorData::internal_error(
                format!("the server was replaced while this task ran, and {what}"),
                None,
            )
        };
        let Some(client) = client.restore() else {
            return orphan.fail(changed("no longer serves its revision"));
        };
        let origin =
            Origin { sender: sender.restore(), meta: Some(meta.into()), ..Origin::new(client) };
        let entry = match self.catalog.named(Kind::Tool, &tool) {
            Some(entry) => Ok(Some(entry.clone())),
            None => self.run_time_tool(&tool, &origin).await,
        };
        match entry.map(|it| it.filter(|it| it.handler.replay)) {
            Ok(Some(entry)) => {
                self.resume(entry, origin, arguments.into(), (volunteered, transcript), orphan)
            }
            Ok(None) => orphan.fail(changed(&format!("has no `replay` tool `{tool}` now"))),
            Err(error) => orphan.fail(error),
        }
    }
}
