use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use axum_core::{BoxError, body::Body};
use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Method, Request, StatusCode, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, Cors};
use tower_service::Service;

use super::{
    HttpOptions,
    access::Source,
    endpoint::Endpoint,
    mirrors::Mirrors,
    response::{self, Rejection, Response, SESSION_ID},
    sessions::Sessions,
};
use crate::{
    manifest::SetupError,
    server::{Engine, Server},
};

pub(super) const HEALTH_PATH: &str = "/healthz";

type Responding = BoxFuture<'static, Result<Response, Infallible>>;

/// A server's HTTP endpoint, as a tower service. It also answers `GET /healthz`, if that is routed to it.
#[derive(Clone)]
pub struct HttpService(Admitted);

/// The endpoint, for requests whose `Host` and `Origin` have passed.
#[derive(Clone)]
struct Admitted(Arc<Endpoint>);

impl HttpService {
    pub(super) fn new(server: Server, options: &HttpOptions) -> Result<Self, SetupError> {
        Ok(Self(Admitted(Arc::new(Endpoint::new(server, options)?))))
    }

    pub(crate) fn mirrors(&self) -> &Mirrors {
        &self.0.0.mirrors
    }

    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.0.0.engine
    }

    /// Starts what runs beside the requests, in the current runtime.
    pub(super) fn start(&self) {
        self.engine().start_background_jobs();
        #[cfg(feature = "oauth")]
        self.0.0.authentication.protected.as_ref().inspect(|it| it.verifier.start());
        #[cfg(feature = "redis")]
        if let Some(replica) = self.0.0.replica.clone() {
            crate::spawn(self.0.0.clone().replicate(replica));
        }
        crate::spawn(Sessions::sweep(Arc::downgrade(&self.0.0.sessions)));
    }

    /// Where clients look for the OAuth metadata. In your own app, route these to this service too.
    /// There are none without an issuer.
    pub fn metadata_paths(&self) -> &[String] {
        cfg_select! {
            feature = "oauth" => self.0.0.authentication.protected.as_ref().map_or(&[], |it| &it.metadata_paths),
            _ => &[],
        }
    }

    /// Fails the open questions, waits for the calls in flight, and then ends every stream. Await it
    /// in your app's graceful shutdown, which open streams would otherwise hold up.
    pub async fn shut_down(&self) {
        self.engine().shut_down().await;
    }

    /// An outage of Redis does not count, or it would take every replica out of service at once.
    fn health(&self) -> Response {
        #[cfg(feature = "redis")]
        if self
            .0
            .0
            .replica
            .as_ref()
            .is_some_and(|it| it.is_refused.load(std::sync::atomic::Ordering::Relaxed))
        {
            return response::json(
                StatusCode::SERVICE_UNAVAILABLE,
                r#"{"status":"refused by Redis"}"#,
            );
        }
        match self.engine().shutdown.closing.is_cancelled() {
            true => response::json(StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"draining"}"#),
            false => response::json(StatusCode::OK, r#"{"status":"ok"}"#),
        }
    }

    pub(crate) fn respond(&self, request: Request<Body>) -> Responding {
        if request.uri().path() == HEALTH_PATH
            && matches!(*request.method(), Method::GET | Method::HEAD)
        {
            return Box::pin(std::future::ready(Ok(self.health())));
        }
        let ((parts, body), mut endpoint) = (request.into_parts(), self.0.clone());
        match endpoint.0.access.admit(&parts) {
            Ok(Source::Plain) => endpoint.call(Request::from_parts(parts, body)),
            // It answers a preflight itself, which carries no token.
            Ok(Source::NamedOrigin) => Box::pin(
                Cors::new(endpoint)
                    .allow_origin(AllowOrigin::mirror_request())
                    .allow_methods([Method::POST, Method::GET, Method::DELETE])
                    .allow_headers(AllowHeaders::mirror_request())
                    .expose_headers([SESSION_ID.clone(), header::WWW_AUTHENTICATE])
                    .max_age(std::time::Duration::from_hours(1))
                    .call(Request::from_parts(parts, body)),
            ),
            Err(rejection) => Box::pin(std::future::ready(Ok(rejection.into_response()))),
        }
    }
}

impl<B> Service<Request<B>> for HttpService
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = Responding;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Responding {
        self.respond(request.map(Body::new))
    }
}

impl Service<Request<Body>> for Admitted {
    type Response = Response;
    type Error = Infallible;
    type Future = Responding;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Responding {
        let (endpoint, (parts, body)) = (self.0.clone(), request.into_parts());
        let parts = Arc::new(parts);
        Box::pin(async move {
            Ok(endpoint.respond(parts, body).await.unwrap_or_else(Rejection::into_response))
        })
    }
}
