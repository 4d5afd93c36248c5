//! `timeout_secs`, and the server's default.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use crate::support::*;

const LIMIT: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Slow {
    has_noticed: AtomicBool,
}

#[server]
impl Slow {
    #[tool]
    async fn hang() {
        std::future::pending().await
    }

    #[tool(timeout_secs = 1)]
    fn spin(&self, stop: &Cancellation) {
        eventually(|| stop.is_cancelled());
        self.has_noticed.store(true, SeqCst);
    }

    #[tool(timeout_secs = 3600)]
    async fn patient() {
        tokio::time::sleep(2 * LIMIT).await;
    }

    #[tool]
    async fn ask(hangs: bool, user: &Elicitation) -> Result<()> {
        user.confirm("Sure?").await?;
        if hangs {
            Self::hang().await;
        }
        Ok(())
    }

    #[tool]
    async fn task(_: &Tasks) {
        Self::patient().await;
    }

    #[tool(timeout_secs = 1)]
    async fn bounded_task(_: &Tasks) {
        Self::hang().await;
    }

    #[resource("slow://{name}", list = never)]
    async fn read(#[arg(complete = never)] _name: String) {
        Self::hang().await;
    }
}

async fn never() -> Vec<String> {
    std::future::pending().await
}

fn hurried(revision: Revision) -> Client {
    connect(
        Server::new(Slow::default()).timeout(LIMIT),
        revision,
        &[Capability::Elicitation, Capability::Tasks],
    )
}

#[test]
fn a_plain_function_is_answered_for_and_sees_its_timeout() {
    for revision in [R4, R5] {
        let slow = Arc::new(Slow::default());
        let response = connect(Server::shared(slow.clone()), revision, &[]).call("spin", json!({}));
        assert_eq!(response.failure().unwrap(), "`spin` took longer than 1s");
        eventually(|| slow.has_noticed.load(SeqCst));
    }
}

#[test]
fn the_default_holds_for_every_kind_of_function_that_has_no_limit_of_its_own() {
    let mut client = hurried(R5);
    let completion = json!({ "ref": { "type": "ref/resource", "uri": "slow://{name}" }, "argument": { "name": "name", "value": "" } });
    for response in [
        client.call("hang", json!({})),
        client.read("slow://a"),
        client.request("resources/list", json!({})),
        client.request("completion/complete", completion),
    ] {
        assert_fails_with(&response, "took longer than 300ms");
    }
    assert!(client.call("patient", json!({})).is_ok());
}

#[test]
fn the_wait_for_an_answer_does_not_count() {
    for revision in [R4, R5] {
        let late = || Answer::yes().after(|| std::thread::sleep(2 * LIMIT));
        assert!(hurried(revision).answer(late()).call("ask", json!({ "hangs": false })).is_ok());
        assert_fails_with(
            &hurried(revision).answer(late()).call("ask", json!({ "hangs": true })),
            "took longer",
        );
    }
}

#[test]
fn a_task_is_spared_the_default_but_not_its_own_limit() {
    assert!(hurried(R5).call("task", json!({})).is_ok());
    assert_fails_with(&hurried(R5).call("bounded_task", json!({})), "took longer than 1s");
}
