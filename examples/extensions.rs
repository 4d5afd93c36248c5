//! A task, an app and an extension of one's own. Try `cargo run --example extensions -- clients`.

use std::time::Duration;

use mcp_caps::{ExtensionId, ExtensionSettings, prelude::*, tokio::time::sleep};

#[derive(serde::Deserialize)]
struct Units {
    imperial: bool,
}

impl ExtensionSettings for Units {
    const ID: ExtensionId = ExtensionId::Extension("com.example/units");
}

struct Kitchen;

/// Helps with cooking.
#[server(name = "kitchen", advertise(Units))]
impl Kitchen {
    /// Wait, as a task where the client has them.
    #[tool(read_only)]
    async fn timer(
        #[arg(max = 7200)] seconds: usize,
        _: &Maybe<Tasks>,
        progress: &Progress,
    ) -> &'static str {
        for passed in 1..=seconds {
            sleep(Duration::from_secs(1)).await;
            progress.report(passed, seconds);
        }
        "Time is up."
    }

    /// Give an oven setting in the client's units.
    #[tool(read_only, app = "ui://kitchen/ovens")]
    fn oven(celsius: f64, units: &Maybe<Extension<Units>>) -> String {
        match units.check().is_some_and(|units| units.settings().imperial) {
            true => format!("{:.0} °F", celsius * 1.8 + 32.0),
            false => format!("{celsius:.0} °C"),
        }
    }

    /// A table of oven settings.
    #[resource("ui://kitchen/ovens")]
    fn ovens() -> &'static str {
        "<!doctype html><title>Ovens</title><table><tr><td>Slow<td>150 °C<tr><td>Hot<td>220 °C</table>"
    }
}

fn main() -> std::process::ExitCode {
    mcp_caps::run(Kitchen)
}
