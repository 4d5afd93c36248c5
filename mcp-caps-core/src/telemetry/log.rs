//! The subscriber that `run` sets, unless the program has one of its own.

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*, registry};

/// Keep what this gives until the server has stopped.
#[cfg_attr(
    not(feature = "otel"),
    expect(unused_variables, reason = "only an exporter names the service")
)]
pub(crate) fn start(name: &str, version: &str) -> impl Sized + use<> {
    let asked =
        std::env::var("RUST_LOG").ok().filter(|it| !it.is_empty()).and_then(|it| it.parse().ok());
    let filter: Targets = asked.unwrap_or(Targets::new().with_default(Level::WARN));
    let log = fmt::layer().with_writer(std::io::stderr);

    #[cfg(feature = "otel")]
    let exporters = super::export::Exporters::from_variables(name, version);
    #[cfg(feature = "otel")]
    if let Ok(Some(exporters)) = exporters {
        let exported = tracing_opentelemetry::layer()
            .with_tracer(exporters.tracer())
            .with_location(false)
            .with_threads(false);
        let exported = exported.with_filter(
            Targets::new()
                .with_default(Level::INFO)
                .with_target("opentelemetry", tracing::level_filters::LevelFilter::OFF),
        );
        let is_ours = registry().with(log.with_filter(filter)).with(exported).try_init().is_ok();
        return is_ours.then_some(exporters).inspect(|it| it.make_global());
    }
    drop(registry().with(log).with(filter).try_init());
    // A host may set these variables for itself, and that must not keep the server from starting.
    #[cfg(feature = "otel")]
    return exporters
        .inspect_err(|error| tracing::warn!(%error, "telemetry is not exported"))
        .ok()
        .flatten();
}
