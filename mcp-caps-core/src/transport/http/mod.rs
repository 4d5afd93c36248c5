//! Streamable HTTP, for both eras on one endpoint.

mod access;
mod activity;
mod authentication;
mod body;
mod connection;
mod endpoint;
#[cfg(feature = "redis")]
mod inbox;
mod listener;
mod mirrors;
mod options;
#[cfg(feature = "oauth")]
mod protected;
#[cfg(feature = "redis")]
mod replica;
mod response;
mod service;
mod sessions;
mod stream;

use std::net::{SocketAddr, ToSocketAddrs};

use crate::{
    manifest::SetupError,
    scheduler::{Threads, cores},
    server::{ServeError, Server},
};
pub use options::HttpOptions;
pub use service::HttpService;

impl Server {
    /// A tower service to nest in your own app. Call this inside a tokio runtime, where the
    /// server's background jobs start.
    ///
    /// # Errors
    ///
    /// If the server is wrongly declared, or `options` are not valid.
    pub fn http_service(self, options: &HttpOptions) -> Result<HttpService, SetupError> {
        let service = HttpService::new(self, options)?;
        service.start();
        Ok(service)
    }

    /// Serves at `/mcp` until a signal comes, and then until the calls in flight have ended. It
    /// brings its own runtime and blocks.
    ///
    /// # Errors
    ///
    /// If the address cannot be bound, or is not loopback and `options` has no token, no issuer and no
    /// [`allow_unauthenticated`](HttpOptions::allow_unauthenticated).
    pub fn serve_http(
        self,
        address: impl ToSocketAddrs,
        options: &HttpOptions,
    ) -> Result<(), ServeError> {
        let addresses: Vec<SocketAddr> = address.to_socket_addrs()?.collect();
        let options = options.for_listening_on(&addresses)?;
        let threads = Threads::new()?;
        let service = threads.enter(|| HttpService::new(self, &options))??;
        let others = (1..cores()).map(|_| threads.add()).collect::<Result<_, _>>()?;
        Ok(threads.run(listener::serve(addresses, service, others))??)
    }
}
