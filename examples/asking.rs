//! Each kind of question, from handlers that work on every revision that can carry it.

use std::path::PathBuf;

use mcp_caps::{ModelTool, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Choice)]
enum Pace {
    /// One sight a day
    Relaxed,
    /// From dawn to dusk
    Packed,
}

#[derive(Form)]
struct Wishes {
    /// Where you would like to go.
    #[form(min_length = 2)]
    city: String,
    #[form(min = 1, max = 30, default = 3)]
    days: u8,
    #[form(default = Pace::Relaxed)]
    pace: Pace,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Itinerary {
    days: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Budget {
    per_day: u32,
    days: u32,
}

struct Travel;

/// Plans trips.
#[server(name = "travel")]
impl Travel {
    /// Plan a trip from a form, with the client's model.
    #[tool(read_only)]
    async fn plan(
        user: &Elicitation,
        llm: &Sampling,
        tools: &Maybe<SamplingTools>,
    ) -> Result<Itinerary> {
        let Wishes { city, days, pace } = user.form("Where to?").await?;
        let mut question = llm.complete(format!("Plan {days} {pace:?} days in {city}.")).json();
        if let Some(tools) = tools.check() {
            let total = |it: Budget| async move { Ok(u64::from(it.per_day) * u64::from(it.days)) };
            question = question.tool(tools, ModelTool::new("total", "Adds up a budget.", total));
        }
        question.await
    }

    /// Pick one of the client's folders. Any replica can serve any round of this.
    #[tool(read_only, replay)]
    async fn pick_folder(roots: &Roots, user: &Elicitation) -> Result<PathBuf> {
        let roots = roots.list().await?;
        let picked = user.choose("Which folder?", roots.iter().map(|root| &root.uri)).await?;
        roots
            .iter()
            .find(|root| root.uri == picked)
            .and_then(|root| root.path())
            .context("it is not a local folder")
    }

    /// Show a city on a map, after a confirmation.
    #[tool(read_only)]
    async fn show_map(city: &str, user: &Elicitation, browser: &UrlElicitation) -> Result<()> {
        user.confirm(format!("Share \"{city}\" with OpenStreetMap?")).await?;
        let url = mcp_caps::url::Url::parse_with_params(
            "https://www.openstreetmap.org/search",
            [("query", city)],
        )?;
        browser.open("Open the map", url).await?.complete();
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    mcp_caps::run(Travel)
}
