//! One span for each call, by OpenTelemetry's conventions for MCP. It holds no argument and no
//! result.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use tracing::{Level, Span, field::Empty};

use crate::{
    vocabulary::Revision,
    wire::{ErrorData, Id, Members},
};

/// What a span needs of a request, kept until its handler is known.
#[derive(Default)]
pub(crate) struct Arrival {
    /// The span in which the request came, such as that of the user's HTTP middleware.
    context: Option<Span>,
    id: Option<Id>,
    #[cfg(feature = "otel")]
    remote: Option<Box<opentelemetry::Context>>,
}

impl Arrival {
    #[cfg_attr(
        not(feature = "otel"),
        expect(unused_variables, reason = "only an exporter continues a trace")
    )]
    pub(crate) fn of(id: Option<&Id>, meta: &Members<'_>) -> Self {
        let is_observed = tracing::span_enabled!(Level::INFO);
        Self {
            context: Some(Span::current()),
            id: id.filter(|_| is_observed).cloned(),
            #[cfg(feature = "otel")]
            remote: is_observed.then(|| super::otel::remote_parent(meta)).flatten().map(Box::new),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) method: &'static str,
    pub(crate) tool: Option<&'a str>,
    pub(crate) prompt: Option<&'a str>,
    pub(crate) uri: Option<&'a str>,
    pub(crate) revision: Revision,
    pub(crate) is_http: bool,
}

impl Subject<'_> {
    /// Those attributes that have few values, and so suit a metric too.
    fn attributes(&self) -> [(&'static str, Option<&str>); 7] {
        [
            ("mcp.method.name", Some(self.method)),
            ("mcp.protocol.version", Some(self.revision.as_str())),
            ("gen_ai.operation.name", self.tool.and(Some("execute_tool"))),
            ("gen_ai.tool.name", self.tool),
            ("gen_ai.prompt.name", self.prompt),
            ("network.transport", Some(if self.is_http { "tcp" } else { "pipe" })),
            ("network.protocol.name", self.is_http.then_some("http")),
        ]
    }
}

/// The span ends with the last clone.
#[derive(Clone, Default)]
pub(crate) struct Observation {
    /// The call's own span, or else the one around it.
    context: Option<Span>,
    recording: Option<Arc<Recording>>,
}

struct Recording {
    span: Span,
    /// Set when the call has ended, to its `error.type` and whether that is a JSON-RPC code.
    failure: OnceLock<Option<(Cow<'static, str>, bool)>>,
    #[cfg(feature = "otel")]
    timing: super::otel::Timing,
}

impl Observation {
    /// For what has no span of its own.
    pub(crate) fn within_current() -> Self {
        Self { context: Some(Span::current()), recording: None }
    }

    pub(crate) fn begin(arrival: Arrival, subject: Subject<'_>) -> Self {
        let Subject { method, tool, prompt, uri, .. } = subject;
        let span = tracing::info_span!(
            parent: arrival.context.as_ref().and_then(Span::id),
            "mcp",
            otel.name = tool.or(prompt).map_or(method.into(), |name| format!("{method} {name}")),
            otel.kind = "server",
            mcp.method.name = subject.attributes()[0].1,
            mcp.protocol.version = subject.attributes()[1].1,
            gen_ai.operation.name = subject.attributes()[2].1,
            gen_ai.tool.name = tool,
            gen_ai.prompt.name = prompt,
            network.transport = subject.attributes()[5].1,
            network.protocol.name = subject.attributes()[6].1,
            mcp.resource.uri = uri,
            jsonrpc.request.id = arrival.id.as_ref().map(|id| match id {
                Id::Number(number) => number.to_string(),
                Id::Text(text) => text.to_string(),
            }),
            "error.type" = Empty,
            rpc.response.status_code = Empty,
            otel.status_code = Empty,
        );
        if span.is_disabled() {
            return Self { context: arrival.context, recording: None };
        }
        #[cfg(feature = "otel")]
        if let Some(remote) = arrival.remote {
            super::otel::continue_trace(&span, *remote, arrival.context.as_ref());
        }
        let recording = Recording {
            span: span.clone(),
            failure: OnceLock::new(),
            #[cfg(feature = "otel")]
            timing: super::otel::Timing::begin(&subject.attributes()),
        };
        Self { context: Some(span), recording: Some(recording.into()) }
    }

    /// What the author's code is to run in.
    pub(crate) fn span(&self) -> Span {
        self.context.clone().unwrap_or_else(Span::none)
    }

    /// The first ending stands.
    pub(crate) fn end<T>(&self, result: &Result<T, ErrorData>) {
        if let Some(recording) = &self.recording {
            _ = recording
                .failure
                .set(result.as_ref().err().map(|it| (it.code.0.to_string().into(), true)));
        }
    }

    pub(crate) fn end_as_tool_error(&self) {
        if let Some(recording) = &self.recording {
            _ = recording.failure.set(Some(("tool_error".into(), false)));
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let failure = self.failure.take().unwrap_or(Some(("cancelled".into(), false)));
        if let Some((error, is_code)) = &failure {
            self.span.record("error.type", &**error).record("otel.status_code", "error");
            self.span.record("rpc.response.status_code", is_code.then_some(&**error));
        }
        #[cfg(feature = "otel")]
        self.timing.end(failure);
    }
}
