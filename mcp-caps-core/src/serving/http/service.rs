use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header, request::Parts},
};
use futures::{StreamExt, future::BoxFuture};
use rmcp::{
    ErrorData,
    model::ServerJsonRpcMessage,
    transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService},
};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::{
    HttpOptions,
    prepare::{Declared, Preparer},
    sessions::{Owner, Sessions},
};
use crate::{
    asking::hex_digest,
    manifest::SetupError,
    serving::{
        connection::Connection,
        engine::{Engine, over_limit},
        envelope::LastDeclared,
        outline::{Outline, too_deep, too_large},
    },
};

const SESSION_ID: &str = "mcp-session-id";

/// A server's HTTP endpoint, as a tower service.
#[derive(Clone)]
pub struct HttpService(Arc<Endpoint>);

struct Endpoint {
    engine: Arc<Engine>,
    protocol: StreamableHttpService<Connection, Sessions>,
    sessions: Arc<Sessions>,
    /// Digests are compared, so that the time taken says nothing about the token.
    token_digest: Option<String>,
    last_declared: LastDeclared,
    /// The POSTs whose replies have not all been handed to their connections.
    unsent: TaskTracker,
}

struct Refusal(StatusCode, ErrorData);

impl HttpService {
    pub(super) fn new(engine: Arc<Engine>, options: &HttpOptions) -> Result<Self, SetupError> {
        let token = options.token.as_deref().map(str::trim);
        if token == Some("") {
            return Err(SetupError("the bearer token is empty".into()));
        }
        let sessions = Arc::new(Sessions::new(engine.room.limits.session_idle));
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_allowed_hosts(&options.hosts)
            .with_allowed_origins(&options.origins)
            .with_max_request_body_bytes(usize::MAX);
        let shared = engine.clone();
        let protocol = StreamableHttpService::new(
            move || Ok(Connection::new(shared.clone())),
            sessions.clone(),
            config,
        );
        Ok(Self(Arc::new(Endpoint {
            engine,
            protocol,
            sessions,
            token_digest: token.map(hex_digest),
            last_declared: LastDeclared::default(),
            unsent: TaskTracker::new(),
        })))
    }

    pub(super) fn engine(&self) -> &Arc<Engine> {
        &self.0.engine
    }

    /// Fails the open questions, waits for the calls in flight, and then ends every stream. Await it
    /// in your app's graceful shutdown, which open streams would otherwise hold up.
    pub async fn shut_down(&self) {
        let engine = self.engine();
        let answered = async || {
            let is_idle = || engine.calls.is_idle() && self.0.unsent.is_empty();
            // One more tick after the last call lets its reply reach a stream that was resumed.
            let mut was_idle = false;
            while !std::mem::replace(&mut was_idle, is_idle()) {
                tokio::time::sleep(Duration::from_millis(25)).await;
            }
        };
        let draining = async {
            engine.settle().await;
            answered().await;
        };
        if tokio::time::timeout(engine.room.limits.shutdown_grace, draining).await.is_err() {
            tracing::warn!("shutting down with work unfinished");
            engine.room.overdue.cancel();
            drop(tokio::time::timeout(Duration::from_secs(1), answered()).await);
        }
        self.0.protocol.config.cancellation_token.cancel();
    }
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: HttpBody<Data = Bytes, Error: Into<axum::BoxError>> + Send + 'static,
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
                let handshake = session.as_ref().map(|it| &it.client);
                let preparer = Preparer {
                    engine: &self.engine,
                    last_declared: &self.last_declared,
                    handshake,
                };
                preparer.prepare(self.read(&parts, body).await?, &mut parts.extensions)
            }
            _ => Bytes::new(),
        };
        let opening =
            parts.extensions.get::<Declared>().filter(|_| !parts.headers.contains_key(SESSION_ID));
        let opening = opening
            .map(|it| Owner { caller: parts.extensions.get().cloned(), client: it.0.clone() });
        let limit = self.engine.room.limits.sessions;
        if opening.is_some() && self.sessions.count() >= limit {
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, over_limit(limit, "sessions")));
        }
        let unsent = (parts.method == Method::POST).then(|| self.unsent.token());
        let response = self.protocol.handle(Request::from_parts(parts, Body::from(body))).await;
        if let Some(owner) = opening
            && let Some(id) = session_id(response.headers())
        {
            self.sessions.set_owner(id, owner);
        }
        Ok(response.map(|body| holding(Body::new(body), unsent)))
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
    fn session_of(&self, parts: &Parts) -> Result<Option<Owner>, Refusal> {
        match session_id(&parts.headers).and_then(|id| self.sessions.owner(id)) {
            Some(owner) if owner.caller.as_ref() != parts.extensions.get() => Err(Refusal(
                StatusCode::NOT_FOUND,
                ErrorData::invalid_request("Session not found", None),
            )),
            session => Ok(session),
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
}

/// Keeps the token for as long as a stream lasts. rmcp drops what a stream has queued when it closes.
fn holding(body: Body, token: Option<TaskTrackerToken>) -> Body {
    match token.filter(|_| body.size_hint().exact().is_none()) {
        Some(token) => Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _held = &token;
        })),
        None => body,
    }
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION_ID)?.to_str().ok()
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
