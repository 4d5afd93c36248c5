//! What POST, GET and DELETE mean.

use std::{future::pending, sync::Arc, time::Duration};

use axum_core::body::Body;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts};

use super::{
    HttpOptions,
    access::Access,
    body::{self, Received},
    mirrors::{Mirrors, VERSION},
    response::{self, Accepted, JSON, Numbering, Rejection, Response, SESSION_ID},
    sessions::{STANDALONE, Sessions, Visit},
    stream::{Purpose, Reader, Start, Stream},
};
use crate::{
    handler::Sender,
    manifest::SetupError,
    quota::Quota,
    server::{Connection, Engine, Server, is_handshake, no_batches, unsupported_revision},
    vocabulary::Revision,
    wire::{Frame, Message, Outlet, decode, refuse_too_large},
};

/// A call that can be resumed gets its stream after this long. A quicker one is plain JSON.
const PROMPTLY: Duration = Duration::from_millis(100);

pub(super) struct Endpoint {
    pub(super) engine: Arc<Engine>,
    pub(super) access: Access,
    pub(super) sessions: Arc<Sessions>,
    pub(super) mirrors: Mirrors,
    uploads: Arc<Quota>,
}

/// The connection that a POST is served on, which must last as long as its response.
enum Context {
    InSession(Visit),
    /// Closing the HTTP connection drops this, and so cancels the call.
    Alone(Connection),
}

impl Context {
    fn connection(&self) -> &Connection {
        match self {
            Self::InSession(visit) => visit.connection(),
            Self::Alone(connection) => connection,
        }
    }

    fn is_primed(&self) -> bool {
        self.connection().revision().is_some_and(Revision::has_priming_events)
    }
}

impl Endpoint {
    pub(super) fn new(server: Server, options: &HttpOptions) -> Result<Self, SetupError> {
        let engine = Engine::new(server)?;
        Ok(Self {
            access: Access::new(options)?,
            sessions: Sessions::new(engine.limits()),
            mirrors: Mirrors::of(&engine),
            uploads: Quota::new(engine.limits().upload_bytes, "bytes of bodies being read"),
            engine,
        })
    }

    /// For a request whose `Host` and `Origin` have passed.
    pub(super) async fn respond(&self, parts: Parts, body: Body) -> Result<Response, Rejection> {
        self.access.authenticate(&parts)?;
        let parts = Arc::new(parts);
        let sender = Sender::of_http(parts.clone());
        let unknown = || Rejection::new(StatusCode::NOT_FOUND, "Session not found");
        let session = session_id(&parts.headers)?
            .map(|id| Ok((id, self.sessions.visit(id, &sender.owner).ok_or_else(unknown)?)))
            .transpose()?;
        match (&parts.method, session) {
            (&Method::POST, session) => {
                self.post(&parts, body, sender, session.map(|it| it.1)).await
            }
            (&Method::GET, Some((_, visit))) => self.get(&parts.headers, visit),
            (&Method::DELETE, Some((id, _))) => {
                self.sessions.end(id);
                Ok(response::empty(StatusCode::NO_CONTENT))
            }
            _ => Err(Rejection::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "send messages with POST: GET and DELETE need an `Mcp-Session-Id`",
            )),
        }
    }

    async fn post(
        &self,
        parts: &Parts,
        body: Body,
        sender: Sender,
        session: Option<Visit>,
    ) -> Result<Response, Rejection> {
        let (limits, accepted) = (self.engine.limits(), content_types(&parts.headers)?);
        let received = body::read(body, limits, (&self.uploads, &sender.owner)).await?;
        let (frame, refusal) = match &received {
            Received::Whole(bytes) => (decode(bytes, limits), StatusCode::BAD_REQUEST),
            Received::TooLarge(scan) => {
                (refuse_too_large(scan, limits), StatusCode::PAYLOAD_TOO_LARGE)
            }
        };
        let stream =
            Stream::new(if accepted.events { Purpose::Events } else { Purpose::ReplyAlone });
        let (reader, outlet) = (stream.read(None), stream as Arc<dyn Outlet>);
        let is_opening = session.is_none() && opens_session(&frame);
        let (served, frame) = match session {
            Some(visit) => (Context::InSession(visit), frame),
            None if is_opening => {
                let visit = self.sessions.begin(&self.engine, &sender.owner);
                let visit = visit.map_err(|it| Rejection(StatusCode::SERVICE_UNAVAILABLE, it))?;
                (Context::InSession(visit), frame)
            }
            None => {
                let connection = Connection::new(self.engine.clone(), outlet.clone());
                (Context::Alone(connection), self.with_headers_checked(frame, &parts.headers))
            }
        };
        let without_reply = match &frame {
            _ if frame.messages().iter().any(Message::awaits_reply) => None,
            Frame::One(Message::Unanswerable(error)) => Some(Err(error.clone())),
            Frame::One(Message::Answer(_, Err(error))) if refusal != StatusCode::BAD_REQUEST => {
                Some(Err(error.clone()))
            }
            Frame::Batch(_)
                if !served.connection().revision().is_some_and(Revision::has_batches) =>
            {
                Some(Err(no_batches()))
            }
            _ => Some(Ok(response::empty(StatusCode::ACCEPTED))),
        };
        served.connection().receive(frame, sender, &outlet);
        drop(received);
        if let Some(response) = without_reply {
            return response.map_err(|error| Rejection(refusal, error));
        }
        let opened = match &served {
            Context::InSession(visit) if is_opening && visit.connection().revision().is_some() => {
                HeaderValue::try_from(self.sessions.add(visit)).ok()
            }
            _ => None,
        };
        let mut response = self.reply(reader, served, accepted).await;
        if response.status() == StatusCode::BAD_REQUEST {
            *response.status_mut() = refusal;
        }
        response.headers_mut().extend(opened.map(|id| (SESSION_ID.clone(), id)));
        Ok(response)
    }

    fn with_headers_checked<'a>(&self, frame: Frame<'a>, headers: &HeaderMap) -> Frame<'a> {
        let Frame::One(Message::Request(request)) = &frame else { return frame };
        match self.mirrors.check(headers, request) {
            Ok(()) => frame,
            Err(error) => Frame::One(Message::Invalid(Some(request.id.clone()), error)),
        }
    }

    /// Sends no header until it must, since a reply that comes alone has a status of its own.
    async fn reply(&self, reader: Reader, served: Context, accepted: Accepted) -> Response {
        let keep_alive = self.engine.limits().keep_alive;
        let patience = if accepted.events && served.is_primed() { PROMPTLY } else { keep_alive };
        match tokio::time::timeout(patience, reader.start()).await {
            Ok(Start::Alone(ending, Some(reply))) => {
                let status = ending.status(matches!(served, Context::InSession(_)));
                if accepted.json || status != StatusCode::OK {
                    return response::json(status, reply);
                }
            }
            Ok(_) if !accepted.events => return response::empty(StatusCode::ACCEPTED),
            _ => {}
        }
        if !accepted.events {
            return response::late_json(reader, keep_alive, served);
        }
        let numbering = match &served {
            Context::InSession(visit) => Some(Numbering {
                stream: visit.make_resumable(&reader.stream),
                is_primed: served.is_primed(),
            }),
            Context::Alone(_) => None,
        };
        response::events(reader, numbering, keep_alive, served, pending::<()>())
    }

    fn get(&self, headers: &HeaderMap, visit: Visit) -> Result<Response, Rejection> {
        if !Accepted::by(headers).events {
            let problem = "a GET must accept text/event-stream";
            return Err(Rejection::new(StatusCode::NOT_ACCEPTABLE, problem));
        }
        let (stream, position) = match headers.get("last-event-id").map(response::read_event_id) {
            None => (STANDALONE, None),
            Some(Some((stream, position))) => (stream, Some(position)),
            Some(None) => {
                let problem = "this `Last-Event-ID` did not come from this server";
                return Err(Rejection::new(StatusCode::BAD_REQUEST, problem));
            }
        };
        // This status tells a client to stop reconnecting.
        let Some(reader) = visit.resume(stream, position) else {
            return Ok(response::empty(StatusCode::NO_CONTENT));
        };
        let over = self.engine.shutdown.over.clone();
        // A call's stream ends by itself, with its reply.
        let stop = async move {
            if stream == STANDALONE { over.cancelled().await } else { pending().await }
        };
        let served = Context::InSession(visit);
        let numbering = Some(Numbering { stream, is_primed: served.is_primed() });
        Ok(response::events(reader, numbering, self.engine.limits().keep_alive, served, stop))
    }
}

/// A request of a revision that has no sessions is in none, whatever it names.
fn session_id(headers: &HeaderMap) -> Result<Option<&str>, Rejection> {
    let Some(id) = headers.get(&SESSION_ID) else { return Ok(None) };
    let version = headers.get(&VERSION).map(|it| it.to_str().unwrap_or_default());
    match version.map(|date| Revision::from_date(date).ok_or(date)) {
        Some(Ok(revision)) if !revision.has_handshake() => Ok(None),
        Some(Err(date)) => Err(Rejection(StatusCode::BAD_REQUEST, unsupported_revision(date))),
        _ => Ok(Some(id.to_str().unwrap_or_default())),
    }
}

fn opens_session(frame: &Frame<'_>) -> bool {
    matches!(frame, Frame::One(Message::Request(it)) if is_handshake(&it.method, &it.params))
}

/// A browser can send other types to any server without asking it first.
fn content_types(headers: &HeaderMap) -> Result<Accepted, Rejection> {
    let sent = headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok()?.split(';').next());
    if !sent.is_some_and(|it| it.trim().eq_ignore_ascii_case(JSON)) {
        let problem = "`Content-Type` must be application/json";
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, problem));
    }
    let accepted = Accepted::by(headers);
    (accepted.json || accepted.events).then_some(accepted).ok_or_else(|| {
        let problem = "`Accept` must allow application/json or text/event-stream";
        Rejection::new(StatusCode::NOT_ACCEPTABLE, problem)
    })
}
