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
    response::{self, Accepted, EventId, JSON, Numbering, Rejection, Response, SESSION_ID},
    sessions::{STANDALONE, Sessions, Visit},
    stream::{Purpose, Reader, Start, Stream},
};
use crate::{
    digest::unguessable_id,
    handler::{Caller, Sender},
    manifest::SetupError,
    quota::Quota,
    server::{Connection, Engine, Server, is_handshake, no_batches, unsupported_revision},
    vocabulary::Revision,
    wire::{ErrorData, Frame, Message, Outlet, decode, refuse_too_large},
};

/// A call that can be resumed gets its stream after this long. A quicker one is plain JSON.
const PROMPTLY: Duration = Duration::from_millis(100);
const REDIS_VARIABLE: &str = "MCP_CAPS_REDIS_URL";

pub(super) struct Endpoint {
    pub(super) engine: Arc<Engine>,
    pub(super) access: Access,
    pub(super) authentication: Authentication,
    pub(super) sessions: Arc<Sessions>,
    pub(super) mirrors: Mirrors,
    #[cfg(feature = "redis")]
    pub(super) replica: Option<Arc<super::replica::Replica>>,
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
    opened: Option<String>,
}

impl Context {
    fn connection(&self) -> &Connection {
        match self {
            Self::InSession(visit) => &visit.connection,
            Self::Alone(connection) => connection,
        }
    }

    fn is_primed(&self) -> bool {
        self.connection().revision().is_some_and(Revision::has_priming_events)
    }
}

impl Endpoint {
    pub(super) fn new(server: Server, options: &HttpOptions) -> Result<Self, SetupError> {
        let redis_url = server.redis_url.clone().or_else(|| std::env::var(REDIS_VARIABLE).ok());
        let engine =
            Engine::sharing(server, redis_url.as_deref().filter(|it| !it.trim().is_empty()))?;
        let sessions = Sessions::new(&engine);
        Ok(Self {
            #[cfg(feature = "redis")]
            replica: engine.hub.broadcast.as_ref().map(|it| {
                super::replica::Replica::new(it.link.clone(), engine.clone(), sessions.clone())
            }),
            access: Access::new(options)?,
            authentication: Authentication::new(options, &engine.server.manifest)?,
            sessions,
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
        self.serve(parts, body, sender).await
    }

    /// For a request whose token has passed too, here or on another replica.
    pub(super) async fn serve(
        &self,
        parts: Arc<Parts>,
        body: Body,
        sender: Sender,
    ) -> Result<Response, Rejection> {
        let unknown = || {
            Rejection::new(
                StatusCode::NOT_FOUND,
                "Session not found: it has ended, or was opened by another caller or with another token",
            )
        };
        let id = session_id(&parts.headers)?;
        #[cfg(feature = "redis")]
        if let Some(replica) = &self.replica {
            Box::pin(replica.prepare(id, &sender.owner)).await.map_err(unavailable)?;
        }
        let session = id.map(|id| self.sessions.visit(id, &sender.owner).ok_or_else(unknown));
        let session = session.transpose()?;
        if parts.method != Method::POST {
            return Box::pin(self.get_or_delete(&parts, &sender, id.zip(session))).await;
        }
        let accepted = content_types(&parts.headers)?;
        let received =
            body::read(body, self.engine.limits(), (&self.uploads, &sender.owner)).await?;
        let limits = self.engine.limits();
        let (frame, refusal) = match &received {
            Received::Whole(bytes) => (decode(bytes, limits), StatusCode::BAD_REQUEST),
            Received::TooLarge(scan) => {
                (refuse_too_large(scan, limits), StatusCode::PAYLOAD_TOO_LARGE)
            }
        };
        #[cfg(feature = "redis")]
        match (&self.replica, id, &received) {
            (Some(replica), Some(id), _) => {
                Box::pin(replica.pass_on(id, &frame, &sender)).await.map_err(unavailable)?
            }
            (Some(replica), None, Received::Whole(body))
                if let Some(response) =
                    Box::pin(replica.retry(&frame, (&parts, body, &sender))).await =>
            {
                return Ok(response);
            }
            _ => {}
        }
        let (caller, label) =
            (sender.caller.clone(), session.as_ref().map_or_default(|_| self.label(Some(&frame))));
        // Once the request is let go of, its connection can use the same buffer for the next.
        let posted = self.post(&{ parts }.headers, (frame, refusal), sender, session, accepted)?;
        drop(received);
        let Some(Posted { reader, context, opened }) = posted else {
            return Ok(response::empty(StatusCode::ACCEPTED));
        };
        #[cfg(feature = "redis")]
        if let (Some(replica), Some(id), Context::InSession(visit)) =
            (&self.replica, &opened, &context)
        {
            Box::pin(replica.store(id, visit)).await.map_err(unavailable)?;
        }
        let mut response = self.reply(reader, context, accepted, (caller, label)).await;
        if response.status() == StatusCode::BAD_REQUEST {
            *response.status_mut() = refusal;
        }
        if let Some(id) = opened {
            response
                .headers_mut()
                .insert(&SESSION_ID, HeaderValue::try_from(id).expect("it is base64"));
        }
        Ok(response)
    }

    /// What the ids of a stream's events begin with.
    #[cfg_attr(
        not(feature = "redis"),
        expect(unused_variables, reason = "only replicas have labels")
    )]
    fn label(&self, frame: Option<&Frame<'_>>) -> String {
        cfg_select! {
            feature = "redis" => self.replica.as_ref().map_or_default(|it| it.label(frame)),
            _ => String::new(),
        }
    }

    async fn get_or_delete(
        &self,
        request: &Parts,
        sender: &Sender,
        session: Option<(&str, Visit)>,
    ) -> Result<Response, Rejection> {
        match (&request.method, session) {
            (&Method::GET, Some(session)) => {
                Accepted::by(&request.headers).events.ok_or_else(needs_events)?;
                #[cfg(feature = "redis")]
                if let Some(replica) = &self.replica
                    && let Some(response) = replica
                        .stream((session.0, &session.1), request, sender)
                        .await
                        .map_err(unavailable)?
                {
                    return Ok(response);
                }
                self.get(&request.headers, sender, session.1)
            }
            (&Method::DELETE, Some((id, _))) => {
                #[cfg(feature = "redis")]
                if let Some(replica) = &self.replica {
                    replica.delete(id).await.map_err(unavailable)?;
                }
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

    /// Hands a body to the server, with its status should it be malformed. `None` if nothing in it
    /// awaits a reply.
    fn post(
        &self,
        headers: &HeaderMap,
        (mut frame, refusal): (Frame<'_>, StatusCode),
        sender: Sender,
        session: Option<Visit>,
        accepted: Accepted,
    ) -> Result<Option<Posted>, Rejection> {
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
                Context::InSession(visit.map_err(unavailable)?)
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
                Some(unguessable_id()).inspect(|id| self.sessions.add(id, visit))
            }
            _ => None,
        };
        let awaits_reply = awaits_reply.map_err(|error| Rejection(refusal, error))?;
        Ok(awaits_reply.then_some(Posted { reader, context, opened }))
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
        (caller, label): (Option<Caller>, String),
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
                label,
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
        let own_label = self.label(None);
        let (label, stream, position) = match headers.get("last-event-id").map(EventId::read) {
            None => (own_label, STANDALONE, None),
            // A position on another replica means nothing here.
            Some(Some(id)) if id.stream == STANDALONE => {
                let position = (id.label == own_label).then_some(id.position);
                (own_label, STANDALONE, position)
            }
            Some(Some(EventId { label, stream, position })) => {
                (label.into(), stream, Some(position))
            }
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
        let numbering = Some(Numbering { label, stream, is_primed: context.is_primed() });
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

fn unavailable(error: ErrorData) -> Rejection {
    Rejection(StatusCode::SERVICE_UNAVAILABLE, error)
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
