//! Streamable HTTP, for both eras on one endpoint. rmcp speaks it; we stand in front.

mod accept;
mod options;
mod prepare;
mod service;
mod sessions;
mod streams;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use axum::http::{header::AUTHORIZATION, request::Parts};
use rmcp::{RoleServer, service::RequestContext};

use super::{
    ServeError, Server, engine::Engine, invoke::Input, lane::Lane, placement::Placement, signals,
};
use crate::{
    asking::hex_digest,
    handler::{Caller, Client, Origin},
    manifest::SetupError,
};
pub use options::HttpOptions;
use prepare::{Declared, Taken};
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
        if !self.manifest.has_rmcp_tools() {
            return Lane::run(|lane| serve(self, Placement::Lane(lane), addresses, options))?;
        }
        // rmcp finds the stream for a mounted tool's question only if the tool runs in its task.
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let served = runtime.block_on(serve(self, Placement::Hosted, addresses, options));
        runtime.shutdown_background();
        served
    }
}

async fn serve(
    server: Server,
    placement: Placement,
    addresses: Vec<SocketAddr>,
    options: HttpOptions,
) -> Result<(), ServeError> {
    let engine = Engine::new(server, placement)?;
    let service = HttpService::new(engine.clone(), &options)?;
    signals::close_on_signal(engine.room.closing.clone())?;
    let listener = tokio::net::TcpListener::bind(&addresses[..]).await?;
    let address = listener.local_addr()?;
    let connections = accept::serve(listener, &service)?;
    engine.start_jobs();
    eprintln!("Serving MCP at http://{address}/mcp");

    engine.room.closing.cancelled().await;
    service.shut_down().await;
    // Only a client that has stopped reading can hold a connection open now.
    drop(tokio::time::timeout(Duration::from_secs(2), connections.wait()).await);
    Ok(())
}

pub(super) fn declared_client(context: &RequestContext<RoleServer>) -> Option<Arc<Client>> {
    Some(context.extensions.get::<Parts>()?.extensions.get::<Declared>()?.0.clone())
}

/// What [`prepare`] took out of the body of a call.
pub(super) fn taken(context: &mut RequestContext<RoleServer>) -> Option<(Origin, Input)> {
    let Taken(origin, input) = context.extensions.get_mut::<Parts>()?.extensions.remove()?;
    Some((origin, input))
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
