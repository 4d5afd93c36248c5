//! A server that uses every macro, under the strictest lints.

#![forbid(unsafe_code)]
#![deny(missing_docs, warnings)]

pub mod depot;
pub mod vault;

use std::{
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use caps::{
    Form, background, prelude::*, prompt, resource, serde_json::Value, server, tokio, tool,
};

/// Handlers that print, block, fail and ask.
#[derive(Default)]
pub struct Fixture {
    lingering: Arc<()>,
    arrivals: Mutex<usize>,
    arrival: Condvar,
    pages: Pages,
}

/// A choice.
#[derive(Debug, Choice)]
pub enum Colour {
    /// Red
    Red,
}

/// A form.
#[derive(Form)]
pub struct Paint {
    #[form(default = Colour::Red)]
    colour: Colour,
    #[form(min = 1)]
    coats: Option<u8>,
}

/// Repeats its text.
#[tool]
#[must_use]
pub fn echo(#[arg(default = "")] text: String) -> String {
    text
}

#[derive(Default)]
struct Pages;

#[server]
impl Pages {
    #[resource("page://{name}", list = names)]
    fn page(#[arg(complete = starting)] name: String) -> String {
        name
    }

    #[prompt]
    fn greet(name: &str) -> String {
        format!("Greet {name}")
    }

    #[background]
    async fn announce(changed: &ResourcesChanged) {
        std::future::pending::<()>().await;
        changed.notify();
    }
}

/// Uses 8 KiB for each frame.
fn use_stack(frames: usize) -> usize {
    let mut frame = [0u8; 8 << 10];
    std::hint::black_box(&mut frame);
    let below = frames.checked_sub(1).map_or(0, |rest| 1 + use_stack(rest));
    std::hint::black_box(&frame);
    below
}

fn names() -> Vec<&'static str> {
    vec!["home"]
}

fn starting(typed: &str) -> Vec<String> {
    vec![typed.into()]
}

#[server(part = Questions)]
impl Fixture {
    #[tool]
    async fn confirm(text: Option<String>, user: &Elicitation) -> Result<usize> {
        user.confirm("Sure?").await?;
        Ok(text.unwrap_or_default().len())
    }

    /// Gives the process of each of its three rounds.
    #[tool(read_only, replay)]
    async fn rounds(user: &Elicitation) -> Result<Vec<u32>> {
        let mut processes = Vec::new();
        for _ in 0..2 {
            processes.push(once("process", async { Ok(std::process::id()) }).await?);
            user.confirm("Go on?").await?;
        }
        processes.push(std::process::id());
        Ok(processes)
    }

    #[tool]
    async fn paint(user: &Elicitation) -> Result<String> {
        let Paint { colour, coats } = user.form("Paint").await?;
        Ok(format!("{colour:?} {coats:?}"))
    }

    #[tool]
    async fn roots(roots: &Roots) -> Result<String> {
        Ok(roots.list().await?.remove(0).uri)
    }

    #[tool]
    fn task(_: &Tasks, #[arg(default = 0)] bytes: usize) -> String {
        "x".repeat(bytes)
    }

    #[tool]
    async fn endless_task(_: &Tasks) {
        std::future::pending::<()>().await;
    }

    #[tool]
    fn wait(user: &Elicitation) -> Result<()> {
        user.confirm("Sure?").wait()
    }
}

/// Misbehaves on request.
#[server(include(echo, Questions), mount(pages: Pages))]
impl Fixture {
    #[tool]
    fn print() -> Result<()> {
        println!("printed by the handler");
        std::process::Command::new(std::env::current_exe()?).arg("--version").status()?;
        Ok(std::io::stdin().read_line(&mut String::new()).map(drop)?)
    }

    #[tool]
    fn fail(panics: bool) -> Result<()> {
        assert!(!panics, "a private panic");
        Err(std::io::Error::other("a private error"))?
    }

    /// Blocks until `count` calls have come.
    #[tool]
    fn meet(&self, count: usize) {
        let mut arrivals = self.arrivals.lock().unwrap();
        *arrivals += 1;
        self.arrival.notify_all();
        drop(self.arrival.wait_while(arrivals, |arrivals| *arrivals < count));
    }

    /// The number of the thread that it runs on, if that is the protocol's.
    #[tool]
    fn protocol_thread() -> String {
        let thread = std::thread::current();
        let is_protocol = thread.name() == Some("mcp-caps");
        format!("{:?}", thread.id()).replace(|it: char| !is_protocol || !it.is_ascii_digit(), "")
    }

    /// Blocks where it should not: in an async function.
    #[tool]
    async fn meet_async(&self, count: usize, after_await: bool) {
        if after_await {
            tokio::task::yield_now().await;
        }
        self.meet(count);
    }

    #[tool]
    async fn slow(progress: &Progress) -> &'static str {
        progress.report(0, 1);
        tokio::time::sleep(Duration::from_millis(300)).await;
        "done"
    }

    /// Counts as running until it is cancelled.
    #[tool]
    async fn linger(&self) {
        let _running = self.lingering.clone();
        std::future::pending::<()>().await;
    }

    #[tool]
    fn lingering(&self) -> usize {
        Arc::strong_count(&self.lingering) - 1
    }

    #[tool]
    fn count(numbers: Option<Vec<u32>>, #[arg(default = ())] anything: Value) -> usize {
        numbers.unwrap_or_default().len() + usize::from(!{ anything }.is_null())
    }

    #[tool]
    async fn deep(after_await: bool) -> usize {
        if after_await {
            tokio::task::yield_now().await;
        }
        use_stack(384)
    }

    /// Reports and logs until it is cancelled.
    #[tool]
    async fn chatter(progress: &Progress, log: &Log) {
        for step in 0..usize::MAX {
            progress.report(step, None);
            log.info("x".repeat(4096));
            tokio::time::sleep(Duration::from_micros(100)).await;
        }
    }

    /// Neither job ends by itself, and only the first can be told to.
    #[background]
    fn polite(cancellation: &Cancellation) {
        while std::env::var_os("WITH_JOBS").is_some() && !cancellation.is_cancelled() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::env::var_os("WITH_JOBS").inspect(|_| eprintln!("the job has stopped"));
    }

    #[background]
    fn stubborn() {
        while std::env::var_os("WITH_JOBS").is_some() {
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[tool]
    fn touch(uri: String, updates: &ResourceUpdates) {
        updates.notify(uri);
    }

    #[tool]
    fn routed(#[arg(header = "Region")] region: String) -> String {
        region
    }

    #[tool]
    fn whoami(session: &Session) -> String {
        format!("{:?} {:?}", session.caller().map(caps::Caller::id), session.capabilities())
    }
}
