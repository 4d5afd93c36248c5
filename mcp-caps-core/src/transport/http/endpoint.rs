//! What POST, GET and DELETE mean.

use std::{future::pending, sync::Arc, time::Duration};

use axum_core::body::Body;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts};

use super::{
    HttpOptions,
    access::Access,
    authentication::Authentication,
    body::{self, Received},
    mirrors::{Mirrors, VERSION},
    response::{self, Accepted, JSON, Numbering, Rejection, Response, SESSION_ID},
    sessions::{STANDALONE, Sessions, Visit},
    stream::{Purpose, Reader, Start, Stream},
};
use crate::{
    handler::{Caller, Sender},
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
    pub(super) authentication: Authentication,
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

/// A request that the server has taken.
struct Posted {
    reader: Reader,
    context: Context,
    /// The id of the session that it opened.
    opened: Option<HeaderValue>,
    /// Its status, if it is refused as malformed.
    refusal: StatusCode,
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
            authentication: Authentication::new(options, &engine.server.manifest)?,
            sessions: Sessions::new(engine.limits()),
            mirrors: Mirrors::of(&engine),
            uploads: Quota::new(engine.limits().upload_bytes, "bytes of bodies being read"),
            engine,
        })
    }

    /// For a request whose `Host` and `Origin` have passed.
    pub(super) async fn respond(
        &self,
        parts: Arc<Parts>,
        body: Body,
    ) -> Result<Response, Rejection> {
        let sender = match self.authentication.check(&parts).await {
            Ok(caller) => Sender::of_http(parts.clone(), caller),
            Err(response) => return Ok(*response),
        };
        let unknown = || {
            Rejection::new(
                StatusCode::NOT_FOUND,
                "Session not found: it has ended, or was opened by another caller or with another token",
            )
        };
        let id = session_id(&parts.headers)?;
        let session = id.map(|id| self.sessions.visit(id, &sender.owner).ok_or_else(unknown));
        let session = session.transpose()?;
        if parts.method != Method::POST {
            return self.get_or_delete(&parts, &sender, id.zip(session));
        }
        let accepted = content_types(&parts.headers)?;
        let received =
            body::read(body, self.engine.limits(), (&self.uploads, &sender.owner)).await?;
        // Once the request is let go of, its connection can use the same buffer for the next.
        let caller = sender.caller.clone();
        let posted = self.post(&{ parts }.headers, received, sender, session, accepted)?;
        let Some(Posted { reader, context, opened, refusal }) = posted else {
            return Ok(response::empty(StatusCode::ACCEPTED));
        };
        let mut response = self.reply(reader, context, accepted, caller).await;
        if response.status() == StatusCode::BAD_REQUEST {
            *response.status_mut() = refusal;
        }
        if let Some(id) = opened {
            response.headers_mut().insert(&SESSION_ID, id);
        }
        Ok(response)
    }

    fn get_or_delete(
        &self,
        request: &Parts,
        sender: &Sender,
        session: Option<(&str, Visit)>,
    ) -> Result<Response, Rejection> {
        match (&request.method, session) {
            (&Method::GET, Some((_, visit))) => self.get(&request.headers, sender, visit),
            (&Method::DELETE, Some((id, _))) => {
                self.sessions.end(id);
                Ok(response::empty(StatusCode::NO_CONTENT))
            }
            (&Method::OPTIONS, _) => Err(Rejection::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "only an origin that the server names with --allow-origin gets CORS headers",
            )),
            _ => Err(Rejection::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "send messages with POST: GET and DELETE need an `Mcp-Session-Id`",
            )),
        }
    }

    /// Hands a body to the server. `None` if nothing in it awaits a reply.
    fn post(
        &self,
        headers: &HeaderMap,
        received: Received,
        sender: Sender,
        session: Option<Visit>,
        accepted: Accepted,
    ) -> Result<Option<Posted>, Rejection> {
        let limits = self.engine.limits();
        let (mut frame, refusal) = match &received {
            Received::Whole(bytes) => (decode(bytes, limits), StatusCode::BAD_REQUEST),
            Received::TooLarge(scan) => {
                (refuse_too_large(scan, limits), StatusCode::PAYLOAD_TOO_LARGE)
            }
        };
        if !accepted.events
            && matches!(&frame, Frame::One(Message::Request(it)) if it.method == "subscriptions/listen")
        {
            return Err(needs_events());
        }
        let purpose = if accepted.events { Purpose::Events } else { Purpose::ReplyAlone };
        let stream = Stream::new(purpose, Some((self.engine.held.clone(), sender.owner.clone())));
        let (reader, outlet) = (stream.read(None), stream as Arc<dyn Outlet>);
        let is_opening = session.is_none() && opens_session(&frame);
        let context = match session {
            Some(visit) => Context::InSession(visit),
            None if is_opening => {
                let visit = self.sessions.begin(&self.engine, &sender.owner);
                Context::InSession(
                    visit.map_err(|it| Rejection(StatusCode::SERVICE_UNAVAILABLE, it))?,
                )
            }
            None => {
                self.check_mirrors(&mut frame, headers);
                Context::Alone(Connection::new(self.engine.clone(), outlet.clone()))
            }
        };
        let connection = context.connection();
        let awaits_reply = match &frame {
            _ if frame.messages().iter().any(Message::awaits_reply) => Ok(true),
            Frame::One(Message::Unanswerable(error)) => Err(error.clone()),
            Frame::One(Message::Answer(_, Err(error))) if refusal != StatusCode::BAD_REQUEST => {
                Err(error.clone())
            }
            Frame::Batch(_) if !connection.revision().is_some_and(Revision::has_batches) => {
                Err(no_batches())
            }
            _ => Ok(false),
        };
        connection.receive(frame, sender, &outlet);
        let opened = match &context {
            Context::InSession(visit) if is_opening && connection.revision().is_some() => {
                HeaderValue::try_from(self.sessions.add(visit)).ok()
            }
            _ => None,
        };
        let awaits_reply = awaits_reply.map_err(|error| Rejection(refusal, error))?;
        Ok(awaits_reply.then_some(Posted { reader, context, opened, refusal }))
    }

    fn check_mirrors(&self, frame: &mut Frame<'_>, headers: &HeaderMap) {
        if let Frame::One(Message::Request(request)) = frame
            && let Err(error) = self.mirrors.check(headers, request)
        {
            *frame = Frame::One(Message::Invalid(Some(request.id.clone()), error));
        }
    }

    /// Sends no header until it must, since a reply that comes alone has a status of its own.
    async fn reply(
        &self,
        reader: Reader,
        context: Context,
        accepted: Accepted,
        caller: Option<Caller>,
    ) -> Response {
        let keep_alive = self.engine.limits().keep_alive;
        let patience = if accepted.events && context.is_primed() { PROMPTLY } else { keep_alive };
        match tokio::time::timeout(patience, reader.start()).await {
            Ok(Start::Challenge(challenge)) => {
                let refusal = response::json(StatusCode::OK, reader.into_reply());
                return self.authentication.challenge(refusal, &challenge);
            }
            Ok(Start::Alone(ending)) => {
                let status = ending.status(matches!(context, Context::InSession(_)));
                if accepted.json || status != StatusCode::OK {
                    return response::json(status, reader.into_reply());
                }
            }
            Ok(_) if !accepted.events => return response::empty(StatusCode::ACCEPTED),
            _ => {}
        }
        if !accepted.events {
            return response::late_json(reader, keep_alive, context);
        }
        let numbering = match &context {
            Context::InSession(visit) => Some(Numbering {
                stream: visit.make_resumable(
                    &reader.stream,
                    caller.map_or_default(|it| self.engine.clearance_of(&it)),
                ),
                is_primed: context.is_primed(),
            }),
            Context::Alone(_) => None,
        };
        response::events(reader, numbering, keep_alive, context, pending::<()>())
    }

    fn get(
        &self,
        headers: &HeaderMap,
        sender: &Sender,
        visit: Visit,
    ) -> Result<Response, Rejection> {
        if !Accepted::by(headers).events {
            return Err(needs_events());
        }
        let (stream, position) = match headers.get("last-event-id").map(response::read_event_id) {
            None => (STANDALONE, None),
            Some(Some((stream, position))) => (stream, Some(position)),
            Some(None) => {
                let problem = "this `Last-Event-ID` did not come from this server";
                return Err(Rejection::new(StatusCode::BAD_REQUEST, problem));
            }
        };
        if let Err(challenge) =
            visit.clearance(stream).admit(sender.caller.as_ref(), &self.engine.hub.implications)
        {
            let refusal =
                Rejection(StatusCode::FORBIDDEN, challenge.clone().into()).into_response();
            return Ok(self.authentication.challenge(refusal, &challenge));
        }
        // This status tells a client to stop reconnecting.
        let Some(reader) = visit.resume(stream, position) else {
            return Ok(response::empty(StatusCode::NO_CONTENT));
        };
        let (over, expiry) = (self.engine.shutdown.over.clone(), sender.expiry());
        // A call's stream ends by itself, with its reply.
        let stop = async move {
            if stream == STANDALONE {
                _ = over.run_until_cancelled(expiry).await
            } else {
                pending().await
            }
        };
        let context = Context::InSession(visit);
        let numbering = Some(Numbering { stream, is_primed: context.is_primed() });
        Ok(response::events(reader, numbering, self.engine.limits().keep_alive, context, stop))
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

fn needs_events() -> Rejection {
    Rejection::new(
        StatusCode::NOT_ACCEPTABLE,
        "this is a stream: `Accept` must allow text/event-stream",
    )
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
