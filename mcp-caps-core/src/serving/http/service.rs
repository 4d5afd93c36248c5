use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex},
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes},
    http::{HeaderValue, Method, Request, Response, StatusCode, header, request::Parts},
};
use futures::future::BoxFuture;
use memchr::memmem;
use rmcp::{
    ErrorData,
    model::ServerJsonRpcMessage,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::Value;

use super::{Declared, HttpOptions};
use crate::{
    Lock,
    asking::hex_digest,
    handler::{Caller, Client},
    manifest::SetupError,
    serving::{
        connection::Connection,
        engine::{Engine, over_limit},
        identify,
        outline::{Outline, too_deep, too_large},
    },
};

const SESSION_ID: &str = "mcp-session-id";

/// A server's HTTP endpoint, as a tower service.
#[derive(Clone)]
pub struct HttpService(Arc<Endpoint>);

struct Endpoint {
    engine: Arc<Engine>,
    protocol: StreamableHttpService<Connection, LocalSessionManager>,
    manager: Arc<LocalSessionManager>,
    /// Digests are compared, so that the time taken says nothing about the token.
    token_digest: Option<String>,
    sessions: Mutex<HashMap<HeaderValue, SessionOwner>>,
}

#[derive(Clone)]
struct SessionOwner {
    caller: Option<Caller>,
    client: Arc<Client>,
}

struct Refusal(StatusCode, ErrorData);

impl HttpService {
    pub(super) fn new(engine: Arc<Engine>, options: &HttpOptions) -> Result<Self, SetupError> {
        let token = options.token.as_deref().map(str::trim);
        if token == Some("") {
            return Err(SetupError("the bearer token is empty".into()));
        }
        let limits = &engine.room.limits;
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(limits.session_idle);
        let manager = Arc::new(manager);
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_allowed_hosts(&options.hosts)
            .with_allowed_origins(&options.origins)
            .with_max_request_body_bytes(usize::MAX);
        let shared = engine.clone();
        let protocol = StreamableHttpService::new(
            move || Ok(Connection::new(shared.clone())),
            manager.clone(),
            config,
        );
        Ok(Self(Arc::new(Endpoint {
            engine,
            protocol,
            manager,
            token_digest: token.map(hex_digest),
            sessions: Mutex::default(),
        })))
    }

    pub(super) fn engine(&self) -> &Arc<Engine> {
        &self.0.engine
    }

    /// Fails the open questions, waits for the calls in flight, and then ends every stream. Await it
    /// in your app's graceful shutdown, which open streams would otherwise hold up.
    pub async fn shut_down(&self) {
        let engine = self.engine();
        let draining = async {
            engine.settle().await;
            // One more tick after the last call lets its reply reach the stream.
            let mut was_idle = false;
            while !std::mem::replace(&mut was_idle, engine.calls.is_idle()) {
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        };
        if tokio::time::timeout(engine.room.limits.shutdown_grace, draining).await.is_err() {
            tracing::warn!("shutting down with work unfinished");
        }
        self.0.protocol.config.cancellation_token.cancel();
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: axum::body::HttpBody<Data = Bytes, Error: Into<axum::BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        self.0.clone().respond(request.map(Body::new))
    }
}

impl Endpoint {
    fn respond(
        self: Arc<Self>,
        request: Request<Body>,
    ) -> BoxFuture<'static, Result<Response<Body>, Infallible>> {
        Box::pin(
            async move { Ok(self.handle(request).await.unwrap_or_else(Refusal::into_response)) },
        )
    }

    async fn handle(&self, request: Request<Body>) -> Result<Response<Body>, Refusal> {
        let (mut parts, body) = request.into_parts();
        self.authenticate(&parts)?;
        let session = self.session_of(&parts)?;
        let body = match parts.method {
            Method::POST => {
                self.prepare(self.read(&parts, body).await?, &mut parts, session.as_ref())
            }
            _ => Bytes::new(),
        };
        let opening =
            parts.extensions.get::<Declared>().filter(|_| !parts.headers.contains_key(SESSION_ID));
        let opening = opening.map(|it| SessionOwner {
            caller: parts.extensions.get().cloned(),
            client: it.0.clone(),
        });
        if opening.is_some() {
            self.make_room_for_session().await?;
        }
        let response = self.protocol.handle(Request::from_parts(parts, Body::from(body))).await;
        if let Some((id, owner)) = response.headers().get(SESSION_ID).zip(opening) {
            self.sessions.locked().insert(id.clone(), owner);
        }
        Ok(response.map(Body::new))
    }

    fn authenticate(&self, parts: &Parts) -> Result<(), Refusal> {
        let Some(expected) = &self.token_digest else { return Ok(()) };
        let credentials = parts
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|it| it.to_str().ok()?.split_once(' '));
        match credentials {
            Some((scheme, token))
                if scheme.eq_ignore_ascii_case("bearer")
                    && hex_digest(token.trim()) == *expected =>
            {
                Ok(())
            }
            _ => Err(Refusal(
                StatusCode::UNAUTHORIZED,
                ErrorData::invalid_request("a valid bearer token is required", None),
            )),
        }
    }

    /// Another caller's session is as unknown as one that never was.
    fn session_of(&self, parts: &Parts) -> Result<Option<SessionOwner>, Refusal> {
        match parts.headers.get(SESSION_ID).and_then(|id| self.sessions.locked().get(id).cloned()) {
            Some(owner) if owner.caller.as_ref() != parts.extensions.get() => Err(Refusal(
                StatusCode::NOT_FOUND,
                ErrorData::invalid_request("Session not found", None),
            )),
            session => Ok(session),
        }
    }

    async fn make_room_for_session(&self) -> Result<(), Refusal> {
        let (open, limit) = (self.manager.sessions.read().await, self.engine.room.limits.sessions);
        let mut owners = self.sessions.locked();
        if owners.len() > 2 * open.len() {
            owners.retain(|id, _| id.to_str().is_ok_and(|id| open.contains_key(id)));
        }
        if open.len() < limit {
            Ok(())
        } else {
            Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, over_limit(limit, "sessions")))
        }
    }

    async fn read(&self, parts: &Parts, body: Body) -> Result<Bytes, Refusal> {
        let limits = &self.engine.room.limits;
        let oversized = || Refusal(StatusCode::PAYLOAD_TOO_LARGE, too_large(limits));
        let stated = parts
            .headers
            .get(header::CONTENT_LENGTH)
            .and_then(|it| it.to_str().ok()?.parse::<usize>().ok());
        if stated.is_some_and(|it| it > limits.message_bytes) {
            return Err(oversized());
        }
        let body =
            axum::body::to_bytes(body, limits.message_bytes).await.map_err(|_| oversized())?;
        if Outline::if_too_deep(&body, limits).is_some() {
            return Err(Refusal(StatusCode::BAD_REQUEST, too_deep(limits)));
        }
        if body.trim_ascii_start().starts_with(b"[") {
            let error = ErrorData::invalid_request(
                "batches are not served over HTTP: send one message a request",
                None,
            );
            return Err(Refusal(StatusCode::BAD_REQUEST, error));
        }
        Ok(body)
    }

    /// Does what the stdio transport does as it decodes. Most bodies need nothing, and a search
    /// for a few words spares them a second parse.
    fn prepare(&self, body: Bytes, parts: &mut Parts, session: Option<&SessionOwner>) -> Bytes {
        let has = |word: &str| memmem::find(&body, word.as_bytes()).is_some();
        let needs_care = match session {
            Some(_) => {
                has("null")
                    || has("list_changed")
                    || has("initialize\"")
                    || has("clientCapabilities")
                    || has("protocolVersion")
            }
            None => has("null") || !parts.headers.contains_key("mcp-name"),
        };
        let Some(Ok(Value::Object(mut message))) =
            needs_care.then(|| serde_json::from_slice(&body))
        else {
            return body;
        };
        let Some(method) = message.get("method").and_then(Value::as_str).map(str::to_owned) else {
            return body;
        };
        if let Some(owner) = session.filter(|_| method == "notifications/roots/list_changed") {
            owner.client.forget_roots();
        }
        message.retain(|key, value| key != "params" || !value.is_null());
        if let Some(params) = message.get_mut("params") {
            if let Some(client) = Some(&*params)
                .filter(|_| method == "initialize")
                .and_then(identify::handshake_client)
            {
                parts.extensions.insert(Declared(client));
            }
            identify::tidy(&method, params, session.is_some());
        }
        serde_json::to_vec(&message).map_or(body, Bytes::from)
    }
}

impl Refusal {
    fn into_response(self) -> Response<Body> {
        let json = serde_json::to_vec(&ServerJsonRpcMessage::error(self.1, None))
            .expect("every key is a string");
        let mut response = Response::new(Body::from(json));
        *response.status_mut() = self.0;
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if self.0 == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
