//! What a span alone cannot tell OpenTelemetry: a remote parent, and a duration for the histogram.

use std::{borrow::Cow, collections::HashMap, sync::LazyLock, time::Instant};

use opentelemetry::{
    Context, KeyValue, global, metrics::Histogram, propagation::TextMapPropagator,
    trace::TraceContextExt,
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::wire::Members;

static DURATION: LazyLock<Histogram<f64>> = LazyLock::new(|| {
    let seconds = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
    global::meter("mcp-caps")
        .f64_histogram("mcp.server.operation.duration")
        .with_unit("s")
        .with_boundaries(seconds.into())
        .build()
});

pub(super) fn remote_parent(meta: &Members<'_>) -> Option<Context> {
    meta.has("traceparent").then_some(())?;
    let given = |name: &str| Some((name.to_owned(), meta.text(name).ok()?.into_owned()));
    let carrier: HashMap<_, _> =
        ["traceparent", "tracestate"].into_iter().filter_map(given).collect();
    let remote = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
    remote.has_active_span().then_some(remote)
}

/// The span in which the request came is then a link, and not the parent.
pub(super) fn continue_trace(span: &Span, remote: Context, around: Option<&Span>) {
    if span.set_parent(remote).is_ok()
        && let Some(around) = around
    {
        span.add_link(around.context().span().span_context().clone());
    }
}

pub(super) struct Timing {
    start: Instant,
    attributes: Vec<KeyValue>,
}

impl Timing {
    pub(super) fn begin(attributes: &[(&'static str, Option<&str>)]) -> Self {
        let attributes =
            attributes.iter().filter_map(|it| Some(KeyValue::new(it.0, it.1?.to_owned())));
        Self { start: Instant::now(), attributes: attributes.collect() }
    }

    pub(super) fn end(&mut self, failure: Option<(Cow<'static, str>, bool)>) {
        if let Some((error, is_code)) = failure {
            self.attributes
                .extend(is_code.then(|| KeyValue::new("rpc.response.status_code", error.clone())));
            self.attributes.push(KeyValue::new("error.type", error));
        }
        DURATION.record(self.start.elapsed().as_secs_f64(), &self.attributes);
    }
}
