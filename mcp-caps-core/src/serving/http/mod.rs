//! Streamable HTTP, for both eras on one endpoint. rmcp speaks it; we stand in front.

mod options;
mod service;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use axum::{
    http::{header::AUTHORIZATION, request::Parts},
    serve::ListenerExt,
};
use rmcp::{RoleServer, service::RequestContext};

use super::{ServeError, Server, engine::Engine, placement::Placement, signals};
use crate::{
    asking::hex_digest,
    handler::{Caller, Client, Origin},
    manifest::SetupError,
};
pub use options::HttpOptions;
pub use service::HttpService;

impl Server {
    /// A tower service to nest in your own app. Call this inside a tokio runtime, where the
    /// server's background jobs start.
    ///
    /// # Errors
    ///
    /// If the server is wrongly declared, or the token is empty.
    pub fn http_service(self, options: &HttpOptions) -> Result<HttpService, SetupError> {
        let service = HttpService::new(Engine::new(self, Placement::Hosted)?, options)?;
        service.engine().start_jobs();
        Ok(service)
    }

    /// Serves at `/mcp` until a signal comes, and then until the calls in flight have ended. It
    /// brings its own runtime and blocks.
    ///
    /// # Errors
    ///
    /// If the address cannot be bound, or is not loopback and `options` has neither a token nor
    /// [`allow_unauthenticated`](HttpOptions::allow_unauthenticated).
    pub fn serve_http(
        self,
        address: impl ToSocketAddrs,
        options: &HttpOptions,
    ) -> Result<(), ServeError> {
        let addresses: Vec<SocketAddr> = address.to_socket_addrs()?.collect();
        let options = options.for_listening_on(&addresses)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let served = runtime.block_on(async {
            let service = self.http_service(&options)?;
            signals::close_on_signal(service.engine().room.closing.clone())?;
            let listener = tokio::net::TcpListener::bind(&addresses[..]).await?;
            eprintln!("Serving MCP at http://{}/mcp", listener.local_addr()?);
            serve(listener, service).await
        });
        runtime.shutdown_background();
        served
    }
}

async fn serve(listener: tokio::net::TcpListener, service: HttpService) -> Result<(), ServeError> {
    // Nagle's algorithm would hold the end of each streamed reply back for 40 ms.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let app = axum::Router::new().route_service("/mcp", service.clone());
    let closing = service.engine().room.closing.clone();
    let serving = tokio::spawn(
        axum::serve(listener, app)
            .with_graceful_shutdown(closing.clone().cancelled_owned())
            .into_future(),
    );
    closing.cancelled().await;
    service.shut_down().await;
    // Only a client that has stopped reading can hold a connection open now.
    drop(tokio::time::timeout(Duration::from_secs(2), serving).await);
    Ok(())
}

/// The client of an `initialize`, read before rmcp's types could drop anything from it.
#[derive(Clone)]
struct Declared(Arc<Client>);

pub(super) fn declared_client(context: &RequestContext<RoleServer>) -> Option<Arc<Client>> {
    Some(context.extensions.get::<Parts>()?.extensions.get::<Declared>()?.0.clone())
}

/// Without a [`Caller`] from middleware, state is bound to the request's credentials.
pub(super) fn with_caller(
    mut origin: Origin,
    mut context: RequestContext<RoleServer>,
) -> (Origin, RequestContext<RoleServer>) {
    if let Some(parts) = context.extensions.remove::<Parts>() {
        let credentials =
            || parts.headers.get(AUTHORIZATION).map(|it| String::from_utf8_lossy(it.as_bytes()));
        origin.owner = parts
            .extensions
            .get()
            .cloned()
            .or_else(|| Some(Caller::new(hex_digest(&credentials()?))));
        origin.http = Some(Arc::new(parts));
    }
    (origin, context)
}
