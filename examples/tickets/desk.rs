use std::time::Duration;

use mcp_caps::{Allowed, Caller, Instance, ToolSpec, prelude::*, tokio::time::sleep};

use super::{
    reports::Reports,
    store::{Read, Store, Ticket, Write},
};

const PAGE: usize = 100;

pub struct Desk {
    pub store: Store,
    pub reports: Reports,
}

const _: () = Desk::MANIFEST.assert_every_handler_is_scoped();

/// Tracks your tickets.
#[server(name = "tickets")]
impl Desk {
    /// Open a ticket.
    #[tool]
    fn open(
        &self,
        #[arg(min_length = 1, max_length = 200)] title: &str,
        caller: &Caller,
        may: &Allowed<Write>,
    ) -> Result<Ticket> {
        self.store.add(may, caller, title)
    }

    /// Close a ticket.
    #[tool(idempotent)]
    fn close(
        &self,
        id: u32,
        caller: &Caller,
        may: &Allowed<Write>,
        updates: &ResourceUpdates,
    ) -> Result<Ticket> {
        self.store.close(may, caller, id).inspect(|_| updates.notify(format!("ticket://{id}")))
    }

    /// Find your tickets by their title.
    #[tool(read_only)]
    fn search(
        &self,
        #[arg(default = "")] words: &str,
        caller: &Caller,
        may: &Allowed<Read>,
    ) -> Result<Vec<Ticket>> {
        self.store.search(may, caller, words)
    }

    /// Export your tickets as lines of JSON.
    #[tool(read_only, replay)]
    async fn export(
        &self,
        caller: &Caller,
        may: &Allowed<Read>,
        progress: &Progress,
        _: &Maybe<Tasks>,
    ) -> Result<String> {
        // After a restart, each step that has ended gives its value back, and is not run again.
        let ids: Vec<u32> = once("ids", async {
            Ok(self.store.search(may, caller, "")?.iter().map(|it| it.id).collect())
        })
        .await?;
        let mut lines = String::new();
        for (number, page) in ids.chunks(PAGE).enumerate() {
            let line = |id: &u32| Ok(format!("{}\n", json!(self.store.get(may, caller, *id)?)));
            lines +=
                &once("page", async { page.iter().map(line).collect::<Result<String>>() }).await?;
            progress.report(number + 1, ids.len().div_ceil(PAGE));
        }
        Ok(lines)
    }

    #[tool(list = Self::reports, read_only, timeout_secs = 10)]
    fn report(&self, tool: &ToolSpec, caller: &Caller, may: &Allowed<Read>) -> Result<Vec<Ticket>> {
        self.store.search(
            may,
            caller,
            &self.reports.named(tool.name()).context("no such report")?.words,
        )
    }

    fn reports(&self) -> Vec<ToolSpec> {
        self.reports.specs()
    }

    #[background]
    async fn reload_reports(&self, tools: &ToolsChanged) {
        loop {
            sleep(Duration::from_secs(1)).await;
            match self.reports.reload() {
                Ok(true) => tools.notify(),
                Ok(false) => {}
                Err(error) => eprintln!("the reports stay as they were: {error}"),
            }
        }
    }

    /// One of your tickets.
    #[resource("ticket://{id}", list = Self::mine)]
    fn ticket(
        &self,
        #[arg(complete = Self::ids)] id: u32,
        caller: &Caller,
        may: &Allowed<Read>,
    ) -> Result<Ticket> {
        self.store.get(may, caller, id)
    }

    fn mine(&self, caller: &Caller, may: &Allowed<Read>) -> Result<Vec<Instance>> {
        let tickets = self.store.search(may, caller, "")?;
        Ok(tickets.into_iter().map(|it| Instance::new([it.id]).title(it.title)).collect())
    }

    fn ids(&self, typed: &str, caller: &Caller, may: &Allowed<Read>) -> Result<Vec<String>> {
        let ids = self.store.search(may, caller, "")?.into_iter().map(|it| it.id.to_string());
        Ok(ids.filter(|it| it.starts_with(typed)).collect())
    }
}
