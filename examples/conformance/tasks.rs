//! The fixtures of the tasks extension.

use std::time::Duration;

use mcp_caps::{prelude::*, tokio::time::sleep};

use crate::{Fixtures, questions::Name};

#[server(part = Jobs)]
impl Fixtures {
    /// Greets, never as a task.
    #[tool]
    fn greet(name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// Takes its time.
    #[tool]
    async fn slow_compute(
        seconds: u64,
        #[arg(default = "job")] label: String,
        _: &Maybe<Tasks>,
    ) -> String {
        sleep(Duration::from_secs(seconds)).await;
        format!("{label} took {seconds} s")
    }

    /// Fails after a second.
    #[tool]
    async fn failing_job(_: &Tasks) -> Result<()> {
        sleep(Duration::from_secs(1)).await;
        bail!("The job failed on purpose")
    }

    /// Panics.
    #[tool]
    fn protocol_error_job(_: &Maybe<Tasks>) {
        panic!("the job panicked on purpose")
    }

    /// Asks from inside a task.
    #[tool]
    async fn confirm_delete(
        filename: String,
        user: &Elicitation,
        _: &Maybe<Tasks>,
    ) -> Result<String> {
        user.confirm(format!("Delete {filename}?")).await?;
        Ok(format!("Confirmed {filename}"))
    }

    /// Asks two questions at once from inside a task.
    #[tool]
    async fn multi_input(user: &Elicitation, _: &Maybe<Tasks>) -> Result<String> {
        let (Name { name }, ()) =
            try_join!(user.form("What is your name?"), user.confirm("Go on?"))?;
        Ok(name)
    }

    /// Asks first, and then becomes a task.
    #[tool(manual_task)]
    async fn test_tool_with_task(user: &Elicitation, task: &Tasks) -> Result<String> {
        let Name { name } = user.form("What is your name?").key("user_name").await?;
        task.start().await?;
        Ok(format!("Hello, {name}!"))
    }
}
