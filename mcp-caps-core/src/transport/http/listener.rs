//! Accepting connections, and dealing them out to protocol threads, where they stay.

use std::{io, net::SocketAddr, pin::pin, time::Duration};

use axum_core::body::Body;
use futures::FutureExt;
use http::{Request, StatusCode};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Handle,
};
use tokio_util::task::TaskTracker;

use super::{HttpService, response::Rejection};
use crate::transport::signals;

/// Serves until a signal comes, on this thread's runtime and on `others`.
pub(super) async fn serve(
    addresses: Vec<SocketAddr>,
    service: HttpService,
    others: Vec<Handle>,
) -> io::Result<()> {
    let closing = &service.engine().shutdown.closing;
    signals::close_on_signal(closing.clone())?;
    let listener = TcpListener::bind(&addresses[..]).await?;
    service.start();
    eprintln!("Serving MCP at http://{}/mcp", listener.local_addr()?);

    let connections = TaskTracker::new();
    let runtimes = [vec![Handle::current()], others].concat();
    closing.run_until_cancelled(accept(listener, &service, &runtimes, &connections)).await;
    service.shut_down().await;
    connections.close();
    // Only a client that has stopped reading can hold a connection open now.
    drop(tokio::time::timeout(Duration::from_secs(2), connections.wait()).await);
    Ok(())
}

async fn accept(
    listener: TcpListener,
    service: &HttpService,
    runtimes: &[Handle],
    connections: &TaskTracker,
) {
    for runtime in runtimes.iter().cycle() {
        match listener.accept().await.and_then(|it| it.0.into_std()) {
            Ok(socket) => {
                let serving = serve_connection(socket, service.clone()).map(|served| {
                    drop(
                        served.inspect_err(|error| tracing::debug!(%error, "a connection failed")),
                    );
                });
                runtime.spawn(connections.track_future(serving).boxed());
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn serve_connection(socket: std::net::TcpStream, service: HttpService) -> io::Result<()> {
    // Nagle's algorithm would hold the end of each streamed reply back for 40 ms.
    socket.set_nodelay(true)?;
    let route = service_fn(|request: Request<Incoming>| match request.uri().path() {
        "/mcp" | "/mcp/" => service.respond(request.map(Body::new)),
        _ => {
            let problem = "this server speaks Streamable HTTP at /mcp";
            std::future::ready(Ok(Rejection::new(StatusCode::NOT_FOUND, problem).into_response()))
                .boxed()
        }
    });
    let engine = service.engine();
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(engine.limits().read_deadline)
            .serve_connection(TokioIo::new(TcpStream::from_std(socket)?), route)
    );
    tokio::select! {
        biased;
        served = &mut connection => return served.map_err(io::Error::other),
        () = engine.shutdown.closing.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    connection.await.map_err(io::Error::other)
}
