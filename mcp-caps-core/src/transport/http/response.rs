//! Responses: a reply as JSON, or a stream as events.

use std::{borrow::Cow, convert::Infallible, time::Duration};

use axum_core::body::Body;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};

use super::{sessions::StreamId, stream::Reader};
use crate::wire::{ErrorData, Outgoing};

pub(super) type Response = http::Response<Body>;

pub(super) static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";
/// How long a client should wait before it resumes a stream that was cut.
const RETRY_MS: u32 = 1000;

/// A request that HTTP itself turns away.
pub(super) struct Rejection(pub(super) StatusCode, pub(super) ErrorData);

impl Rejection {
    pub(super) fn new(status: StatusCode, problem: impl Into<Cow<'static, str>>) -> Self {
        Self(status, ErrorData::invalid_request(problem, None))
    }

    pub(super) fn into_response(self) -> Response {
        let Self(status, error) = self;
        tracing::debug!(%status, reason = %error.message, "turned a request away");
        let mut response = json(status, Outgoing::Refusal(None, &error).into_bytes());
        let (name, value) = match status {
            StatusCode::METHOD_NOT_ALLOWED => (header::ALLOW, "POST"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

/// Which of our two media types a client takes.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepted {
    pub(super) fn by(headers: &HeaderMap) -> Self {
        // For each type: how exactly the best range names it, and whether that range takes it.
        let (mut best, mut is_empty) = ([(0, false); 2], true);
        let values = headers.get_all(header::ACCEPT).into_iter().filter_map(|it| it.to_str().ok());
        for range in values.flat_map(|it| it.split(',')).filter(|it| !it.trim_ascii().is_empty()) {
            let mut parts = range.split(';').map(str::trim_ascii);
            let name = parts.next().unwrap_or_default();
            let is_taken =
                !parts.any(|it| it.strip_prefix("q=").is_some_and(|q| q.parse() == Ok(0.0)));
            let names = [["*/*", "application/*", JSON], ["*/*", "text/*", EVENTS]];
            for (best, names) in best.iter_mut().zip(names) {
                if let Some(exactness) = names.iter().position(|it| it.eq_ignore_ascii_case(name)) {
                    *best = (exactness + 1, is_taken).max(*best);
                }
            }
            is_empty = false;
        }
        Self { json: is_empty || best[0].1, events: is_empty || best[1].1 }
    }
}

pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub(super) fn json(status: StatusCode, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

/// A reply that is long in coming, for a client that takes no events. JSON may begin with blank
/// lines, which keep the connection open.
pub(super) fn late_json(
    reader: Reader,
    keep_alive: Duration,
    held: impl Send + 'static,
) -> Response {
    let chunks = messages(reader, keep_alive, held);
    let chunks = chunks.map(|message| message.map_or(Bytes::from_static(b"\n"), |it| it.1));
    streamed(JSON, stream::iter([Bytes::from_static(b"\n")]).chain(chunks))
}

/// How a stream's events are numbered, so that the client can resume it.
pub(super) struct Numbering {
    /// Empty, unless this is a replica.
    pub(super) label: String,
    pub(super) stream: StreamId,
    pub(super) is_primed: bool,
}

/// `held` lives as long as the body, which ends early if `stop` completes.
pub(super) fn events(
    reader: Reader,
    numbering: Option<Numbering>,
    keep_alive: Duration,
    held: impl Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Response {
    // A blank line after a comment would be an empty event to some clients.
    const COMMENT: Bytes = Bytes::from_static(b":\n");
    let first = match &numbering {
        Some(Numbering { label, stream, is_primed: true }) => {
            // The reader's number keeps this id apart from that of the last message.
            let id = format!("{label}{stream}-{}-{}", reader.position(), reader.number);
            format!("id: {id}\nretry: {RETRY_MS}\ndata: \n\n").into()
        }
        _ => COMMENT,
    };
    let rest = messages(reader, keep_alive, held).take_until(stop).flat_map(move |message| {
        let Some((number, json)) = message else { return stream::iter(vec![COMMENT]) };
        let id = numbering
            .as_ref()
            .map_or_default(|it| format!("id: {}{}-{number}\n", it.label, it.stream));
        stream::iter(vec![(id + "data: ").into(), json, Bytes::from_static(b"\n\n")])
    });
    streamed(EVENTS, stream::iter([first]).chain(rest))
}

#[cfg(feature = "redis")]
pub(super) fn lone_event(message: &[u8]) -> Vec<u8> {
    [b"data: ", message, b"\n\n"].concat()
}

/// What a `Last-Event-ID` names.
pub(super) struct EventId<'a> {
    pub(super) label: &'a str,
    pub(super) stream: StreamId,
    pub(super) position: u64,
}

impl<'a> EventId<'a> {
    pub(super) fn read(id: &'a HeaderValue) -> Option<Self> {
        let id = id.to_str().ok()?;
        let (label, numbers) = id.split_at(id.rfind('.').map_or(0, |at| at + 1));
        let mut numbers = numbers.split('-').map(|it| it.parse().ok());
        Some(Self { label, stream: numbers.next()??, position: numbers.next()?? })
    }
}

/// Each message with its number, and a `None` for each silence of `keep_alive`.
fn messages(
    reader: Reader,
    keep_alive: Duration,
    held: impl Send + 'static,
) -> impl Stream<Item = Option<(u64, Bytes)>> + Send {
    let held: Box<dyn Send> = Box::new(held);
    stream::unfold((reader, held), move |(reader, held)| async move {
        let message = match tokio::time::timeout(keep_alive, reader.next()).await {
            Ok(message) => Some(message?),
            Err(_) => None,
        };
        Some((message, (reader, held)))
    })
}

pub(super) fn streamed(
    media_type: &'static str,
    chunks: impl Stream<Item = Bytes> + Send + 'static,
) -> Response {
    let mut response = Response::new(Body::from_stream(chunks.boxed().map(Ok::<_, Infallible>)));
    response.headers_mut().extend([
        (header::CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-cache")),
        (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
    ]);
    response
}
