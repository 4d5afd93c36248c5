//! A server for replicas, whose side effects are lines in a file that a test can count.

use std::{io::Write as _, time::Duration};

use caps::{
    Allowed, FromCall, Limits, Server, ToolSpec,
    middleware::{Call, rate_limit},
    prelude::*,
    scope,
    serde_json::Value,
    tokio::time::sleep,
};

/// Work here.
#[scope("work")]
pub struct Work;

struct Depot;

/// Whether the call came with headers. It refuses the call `exiled` once that has moved.
struct Arrival(bool);

impl FromCall for Arrival {
    type Server = ();

    fn from_call((): &(), call: &Call) -> impl Future<Output = Result<Self>> {
        let has_headers = call.session().http().is_some();
        let is_exiled = !has_headers && call.arguments()["name"] == "exiled";
        std::future::ready(if is_exiled {
            Err(Error::msg("not without headers"))
        } else {
            Ok(Self(has_headers))
        })
    }
}

fn effect(name: &str, what: impl std::fmt::Display) -> Result<u32> {
    let mut file =
        std::fs::File::options().append(true).create(true).open(std::env::var("DEPOT")?)?;
    file.write_all(format!("{name} {what} {}\n", std::process::id()).as_bytes())?;
    Ok(std::process::id())
}

#[server(name = "depot")]
impl Depot {
    #[tool]
    async fn pause(ms: u64, name: Option<String>, log: &Log) -> Result<u32> {
        log.info("pausing");
        sleep(Duration::from_millis(ms)).await;
        name.map_or(Ok(std::process::id()), |it| effect(&it, "end"))
    }

    #[tool]
    async fn converse(
        name: &str,
        #[arg(default = "")] text: &str,
        user: &Elicitation,
        progress: &Progress,
        _: &Allowed<Work>,
    ) -> Result<String> {
        for round in 0..2 {
            effect(name, round)?;
            user.confirm(format!("Go on? {text}")).await?;
            progress.report(round, 2);
        }
        effect(name, "end").map(|_| text.into())
    }

    #[tool(idempotent, replay)]
    async fn job(
        name: &str,
        #[arg(default = 0)] ms: u64,
        arrival: &Arrival,
        session: &Session,
        tasks: &Tasks,
    ) -> Result<Value> {
        let mut processes = Vec::new();
        for step in 0..3 {
            let work = async {
                sleep(Duration::from_millis(ms)).await;
                effect(name, step)
            };
            processes.push(once("step", work).await?);
            tasks.status(format!("step {step}"));
        }
        let caller = session.caller().map(|it| json!([it.id(), it.scopes(), it.claim("team")]));
        Ok(
            json!({ "processes": processes, "caller": caller, "mark": session.meta().get("mark"), "headers": arrival.0 }),
        )
    }

    #[tool(idempotent, replay)]
    async fn asking_job(name: &str, user: &Elicitation, _: &Tasks) -> Result<()> {
        for round in 0..2 {
            user.confirm(format!("Round {round}?")).await?;
            once("round", async { effect(name, round) }).await?;
        }
        Ok(())
    }

    /// Has steps that overlap, and a step that goes on after its question.
    #[tool(idempotent, replay)]
    async fn tangled_job(user: &Elicitation, _: &Tasks) -> Result<()> {
        let work = async |name: &str, step| {
            effect(name, format!("begin-{step}"))?;
            sleep(Duration::from_millis(300 + 70 * name.len() as u64)).await;
            effect(name, format!("end-{step}"))
        };
        once("asking", async {
            user.confirm("Go on?").await?;
            work("asking", 0).await
        })
        .await?;
        let branch = async |name| {
            for step in 0..4 {
                once(name, work(name, step)).await?;
            }
            Ok::<_, Error>(())
        };
        try_join!(branch("a"), branch("bb")).map(drop)
    }

    /// Keeps many values.
    #[tool(idempotent, replay)]
    async fn greedy_job(megabytes: usize, _: &Tasks) -> Result<()> {
        for _ in 0..megabytes * 16 {
            once("page", async { Ok("x".repeat(1 << 16)) }).await?;
        }
        Ok(())
    }

    #[tool(idempotent, replay, confirm = "Begin?")]
    async fn confirmed_job(_: &Tasks) {
        sleep(Duration::from_millis(1)).await;
    }

    #[tool]
    async fn fragile(
        name: &str,
        ms: u64,
        #[arg(default = 0)] bytes: usize,
        _: &Tasks,
    ) -> Result<String> {
        effect(name, "begin")?;
        sleep(Duration::from_millis(ms)).await;
        effect(name, "end").map(|_| "x".repeat(bytes))
    }

    #[tool(disabled)]
    fn hidden() {}

    #[tool]
    fn switch(on: bool, tools: &ToolsChanged) -> Result<()> {
        if on { tools.enable("hidden") } else { tools.disable("hidden") }
    }

    #[tool(list = reports)]
    fn report(tool: &ToolSpec, #[arg(flatten)] _arguments: Value) -> &str {
        tool.name()
    }

    #[tool]
    fn add_report(name: &str, tools: &ToolsChanged) -> Result<()> {
        effect("report", name).map(|_| tools.notify())
    }

    #[resource("note://{name}")]
    fn note(name: String) -> String {
        name
    }

    #[tool]
    fn touch(uri: String, updates: &ResourceUpdates) {
        updates.notify(uri);
    }
}

fn reports() -> Vec<ToolSpec> {
    let effects =
        std::env::var("DEPOT").map_or_default(|it| std::fs::read_to_string(it).unwrap_or_default());
    let names = effects.lines().filter_map(|it| it.strip_prefix("report ")?.split(' ').next());
    names.map(|name| ToolSpec::new(name, "", json!({ "type": "object" }))).collect()
}

/// With the limits that the variables `LEASE_MS`, `TASKS`, `TASK_BYTES` and `RATE` ask for.
#[must_use]
pub fn server() -> Server {
    let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
    let usual = Limits::default();
    let limits = Limits {
        replica_lease: number("LEASE_MS")
            .map_or(usual.replica_lease, |it| Duration::from_millis(it.into())),
        tasks: number("TASKS").map_or(usual.tasks, |it| it as usize),
        task_bytes: number("TASK_BYTES").map_or(usual.task_bytes, |it| it as usize),
        ..usual
    };
    let limit = number("RATE").map(|calls| rate_limit(calls, Duration::from_hours(1)));
    limit.into_iter().fold(Server::new(Depot).limits(limits), Server::layer)
}
