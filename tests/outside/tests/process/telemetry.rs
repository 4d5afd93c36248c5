//! The export over OTLP, read with the official protobuf definitions.

use std::{
    io::Write,
    process::Stdio,
    sync::mpsc::{Receiver, channel},
};

use axum::{Router, body::Bytes, http::Uri};
use opentelemetry_proto::tonic::{
    collector::{metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{KeyValue, any_value},
    metrics::v1::metric::Data,
    trace::v1::{span::SpanKind, status::StatusCode},
};
use prost::Message;
use serde_json::json;

use crate::{call, server, stateless};

/// Its URL, and the path and body of each request.
fn receiver() -> (String, Receiver<(String, Bytes)>) {
    let (listener, (received, requests)) =
        (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let keep = move |uri: Uri, body: Bytes| {
        received.send((uri.path().into(), body)).unwrap();
        std::future::ready(())
    };
    crate::serve_beside(listener, Router::new().fallback(keep));
    (url, requests)
}

/// Makes a call that succeeds and one that fails, and gives what the server logged.
fn two_calls(variables: &[(&str, &str)]) -> String {
    let mut echo = stateless(call(1, "echo", &json!({ "text": "a secret" })));
    echo["params"]["_meta"]["traceparent"] =
        "00-0102030405060708090a0b0c0d0e0f10-1112131415161718-01".into();
    let mut wrong = stateless(call(2, "echo", &json!({ "text": ["a secret"] })));
    wrong["params"]["_meta"]["traceparent"] = "not one".into();
    let mut command = server();
    command.envs(variables.iter().copied()).env("NO_PROXY", "127.0.0.1");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(child.stdin.take().unwrap(), "{echo}\n{wrong}").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).lines().count() == 2,
        "{output:?}"
    );
    String::from_utf8(output.stderr).unwrap()
}

fn text<'a>(attributes: &'a [KeyValue], name: &str) -> Option<&'a str> {
    match attributes.iter().find(|it| it.key == name)?.value.as_ref()?.value.as_ref()? {
        any_value::Value::StringValue(text) => Some(text),
        _ => None,
    }
}

#[test]
fn traces_and_durations_are_sent_by_the_time_of_the_exit() {
    for more in ["UNUSED", "INSIDE_TOKIO"] {
        let (url, requests) = receiver();
        assert_eq!(two_calls(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &url), (more, "1")]), "");
        let requests: Vec<_> = requests.try_iter().collect();
        assert!(requests.iter().all(|it| !String::from_utf8_lossy(&it.1).contains("secret")));
        let sent_to =
            |path: &'static str| requests.iter().filter(move |it| it.0 == path).map(|it| &it.1[..]);

        let traces: Vec<_> = sent_to("/v1/traces")
            .flat_map(|it| ExportTraceServiceRequest::decode(it).unwrap().resource_spans)
            .collect();
        let service = &traces[0].resource.as_ref().unwrap().attributes;
        assert_eq!(
            ["service.name", "service.version"].map(|it| text(service, it)),
            [Some("outside"), Some("1.2.3")]
        );
        let mut spans: Vec<_> =
            traces.iter().flat_map(|it| &it.scope_spans).flat_map(|it| &it.spans).collect();
        spans.sort_by_key(|it| text(&it.attributes, "jsonrpc.request.id"));
        let [right, wrong] = spans[..] else { panic!("{spans:#?}") };
        assert_eq!((&*right.name, right.kind()), ("tools/call echo", SpanKind::Server));
        assert_eq!(
            (&right.trace_id, &right.parent_span_id),
            (&(1..=16).collect(), &(17..=24).collect())
        );
        assert_eq!(
            ["mcp.method.name", "gen_ai.tool.name", "error.type"]
                .map(|it| text(&right.attributes, it)),
            [Some("tools/call"), Some("echo"), None]
        );
        assert_eq!(
            (wrong.status.as_ref().unwrap().code(), wrong.parent_span_id.len()),
            (StatusCode::Error, 0)
        );

        let metrics =
            ExportMetricsServiceRequest::decode(sent_to("/v1/metrics").next_back().unwrap())
                .unwrap();
        let duration = &metrics.resource_metrics[0].scope_metrics[0].metrics[0];
        assert_eq!((&*duration.name, &*duration.unit), ("mcp.server.operation.duration", "s"));
        let Some(Data::Histogram(histogram)) = &duration.data else { panic!("{duration:#?}") };
        let mut counts: Vec<_> = histogram
            .data_points
            .iter()
            .map(|it| (text(&it.attributes, "error.type"), it.count))
            .collect();
        counts.sort_unstable();
        assert_eq!(counts, [(None, 1), (Some("tool_error"), 1)]);
    }
}

#[test]
fn the_standard_variables_say_what_is_sent() {
    for (variable, paths, warning) in [
        (("OTEL_SDK_DISABLED", "true"), &[][..], ""),
        (("OTEL_METRICS_EXPORTER", "none"), &["/v1/traces"], ""),
        (("OTEL_TRACES_EXPORTER", "none"), &["/v1/metrics"], ""),
        (("OTEL_TRACES_SAMPLER", "always_off"), &["/v1/metrics"], ""),
        (("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"), &[], "only http/protobuf"),
    ] {
        let (url, requests) = receiver();
        let log = two_calls(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &url), variable]);
        assert!(log.contains(warning) && log.is_empty() == warning.is_empty(), "{log}");
        let mut sent: Vec<_> = requests.try_iter().map(|it| it.0).collect();
        sent.dedup();
        assert_eq!(sent, paths, "{variable:?}");
    }
}
