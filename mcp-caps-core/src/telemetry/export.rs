//! Sending traces and metrics over OTLP, as the standard `OTEL_*` variables say.

use std::error::Error;

use opentelemetry::{Key, KeyValue, global, trace::TracerProvider};
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    trace::{SdkTracerProvider, Tracer},
};

/// Dropping it sends what is left.
pub(super) struct Exporters {
    traces: SdkTracerProvider,
    metrics: Option<SdkMeterProvider>,
}

impl Exporters {
    /// `None` if no variable asks for an export.
    pub(super) fn from_variables(
        name: &str,
        version: &str,
    ) -> Result<Option<Self>, Box<dyn Error>> {
        let (has_traces, has_metrics) = (is_exported("TRACES")?, is_exported("METRICS")?);
        if !has_traces && !has_metrics
            || variable("OTEL_SDK_DISABLED").is_some_and(|it| it == "true")
        {
            return Ok(None);
        }
        let given = Resource::builder().build();
        let own = [("service.name", name), ("service.version", version)].into_iter().filter(|it| {
            given.get(&Key::new(it.0)).is_none_or(|it| it.as_str().starts_with("unknown_service"))
        });
        let resource = Resource::builder()
            .with_attributes(own.map(|it| KeyValue::new(it.0, it.1.to_owned())))
            .build();
        let (mut traces, mut metrics) =
            (SdkTracerProvider::builder().with_resource(resource.clone()), None);
        if has_traces {
            traces = traces.with_batch_exporter(SpanExporter::builder().with_http().build()?);
        }
        if has_metrics {
            let exporter = MetricExporter::builder().with_http().build()?;
            metrics = Some(
                SdkMeterProvider::builder()
                    .with_resource(resource)
                    .with_periodic_exporter(exporter)
                    .build(),
            );
        }
        Ok(Some(Self { traces: traces.build(), metrics }))
    }

    pub(super) fn tracer(&self) -> Tracer {
        self.traces.tracer("mcp-caps")
    }

    pub(super) fn make_global(&self) {
        global::set_tracer_provider(self.traces.clone());
        if let Some(metrics) = &self.metrics {
            global::set_meter_provider(metrics.clone());
        }
    }
}

impl Drop for Exporters {
    fn drop(&mut self) {
        for error in [Some(self.traces.shutdown()), self.metrics.as_ref().map(|it| it.shutdown())]
            .into_iter()
            .flatten()
            .filter_map(Result::err)
        {
            tracing::warn!(%error, "the last telemetry was not sent");
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty())
}

fn is_exported(signal: &str) -> Result<bool, String> {
    let setting = |name| {
        variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}"))
            .or(variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_exported = match variable(&format!("OTEL_{signal}_EXPORTER")) {
        Some(exporters) => exporters.split(',').any(|it| it.trim() == "otlp"),
        None => setting("ENDPOINT").is_some(),
    };
    match setting("PROTOCOL") {
        Some(protocol) if is_exported && protocol != "http/protobuf" => Err(format!(
            "the protocol is {protocol}, but only http/protobuf is built in, which collectors take on port 4318"
        )),
        _ => Ok(is_exported),
    }
}
