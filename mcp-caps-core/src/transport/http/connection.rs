//! Serving one HTTP connection.

use std::{io, net, pin::pin, sync::Arc};

use axum_core::body::Body;
use futures::{FutureExt, TryFutureExt, future::ready};
use http::{HeaderValue, Request, StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

use super::{
    HttpService,
    activity::{Activity, Phase, WatchedBody, WatchedSocket},
    response::Rejection,
    service::HEALTH_PATH,
};

/// The most that a request's headers can take. It bounds what each connection buffers.
const BUFFER_BYTES: usize = 64 * 1024;

/// After `closing`, it ends with the reply that it owes.
pub(super) async fn serve(
    socket: net::TcpStream,
    service: HttpService,
    activity: Arc<Activity>,
    closing: CancellationToken,
) -> io::Result<()> {
    // Nagle's algorithm would hold the end of each streamed reply back for 40 ms.
    socket.set_nodelay(true)?;
    let socket = TokioIo::new(WatchedSocket(TcpStream::from_std(socket)?, activity.clone()));
    let route = service_fn(|request: Request<Incoming>| {
        activity.begin_request();
        let request = request.map(|body| WatchedBody {
            body,
            activity: activity.clone(),
            then: Phase::Serving,
        });
        let responding = match request.uri().path() {
            path if matches!(path, "/mcp" | "/mcp/" | HEALTH_PATH)
                || service.metadata_paths().iter().any(|it| it == path) =>
            {
                service.respond(request.map(Body::new))
            }
            _ => {
                let problem = "this server speaks Streamable HTTP at /mcp";
                ready(Ok(Rejection::new(StatusCode::NOT_FOUND, problem).into_response())).boxed()
            }
        };
        let activity = activity.clone();
        let is_last =
            service.engine().is_replica() && service.engine().shutdown.closing.is_cancelled();
        responding.map_ok(move |mut response| {
            // A balancer must not have a connection in its pool when this replica closes it.
            response
                .headers_mut()
                .extend(is_last.then_some((header::CONNECTION, HeaderValue::from_static("close"))));
            response.map(|body| WatchedBody { body, activity, then: Phase::Idle })
        })
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(BUFFER_BYTES).header_read_timeout(None);
    let (mut connection, engine) =
        (pin!(builder.serve_connection(socket, route)), service.engine());
    // A task of its own, so that it is not polled with each request.
    let (limits, watched) = (engine.limits().clone(), activity.clone());
    let (stop, stopped) = tokio::sync::oneshot::channel();
    let _watch = tokio_util::task::AbortOnDropHandle::new(crate::spawn(async move {
        let ending = tokio::select! {
            reason = watched.expiry(&limits) => Err(reason),
            () = watched.eviction.notified() => Err("a new connection needed its place"),
            () = closing.cancelled() => watched.is_owed_a_reply().ok_or("the server is stopping"),
        };
        let _ = stop.send(ending);
    }));
    tokio::select! {
        biased;
        served = &mut connection => return served.map_err(io::Error::other),
        ending = stopped => ending.unwrap_or(Ok(())).map_err(io::Error::other)?,
    }
    connection.as_mut().graceful_shutdown();
    connection.await.map_err(io::Error::other)
}
