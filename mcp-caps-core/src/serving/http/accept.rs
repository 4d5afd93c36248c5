//! Dealing connections out to protocol threads, where they stay. rmcp starts several tasks for each
//! request, and a runtime that steals work would wake another core for each.

use std::{future::pending, io, net};

use axum::{
    extract::Request,
    handler::HandlerWithoutStateExt,
    http::StatusCode,
    response::{IntoResponse, Response},
    serve::Listener,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
};
use tokio_util::task::TaskTracker;
use tower_service::Service;

use super::HttpService;
use crate::serving::{lane::cores, placement::Placement};

/// Serves at `/mcp` until the server closes. Gives the work to wait for after that.
pub(super) fn serve(listener: TcpListener, service: &HttpService) -> io::Result<TaskTracker> {
    let (tracker, closing) = (TaskTracker::new(), &service.engine().room.closing);
    let mut hands = Vec::new();
    for index in 0..cores() {
        let (hand, dealt) = unbounded_channel();
        hands.push(hand);
        let endpoint = service.clone();
        let app = move |request| at_its_path(endpoint, request);
        let serving = axum::serve(Dealt(dealt), app.into_make_service())
            .with_graceful_shutdown(closing.clone().cancelled_owned());
        let serving = tracker.track_future(async { drop(serving.await) });
        match &service.engine().placement {
            Placement::Lane(lane) if index > 0 => lane.beside(serving)?,
            _ => drop(crate::spawn(serving)),
        }
    }
    let dealing = closing.clone().run_until_cancelled_owned(deal(listener, hands));
    crate::spawn(async { _ = dealing.await });
    tracker.close();
    Ok(tracker)
}

/// One path needs no router.
async fn at_its_path(mut endpoint: HttpService, request: Request) -> Response {
    match request.uri().path() {
        "/mcp" => endpoint.call(request).await.into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn deal(mut listener: TcpListener, hands: Vec<UnboundedSender<net::TcpStream>>) {
    for hand in hands.iter().cycle() {
        let (stream, _) = Listener::accept(&mut listener).await;
        // Nagle's algorithm would hold the end of each streamed reply back for 40 ms.
        match stream.set_nodelay(true).and_then(|()| stream.into_std()) {
            Ok(stream) => drop(hand.send(stream)),
            Err(error) => tracing::debug!(%error, "a connection was lost"),
        }
    }
}

struct Dealt(UnboundedReceiver<net::TcpStream>);

impl Listener for Dealt {
    type Io = TcpStream;
    type Addr = ();

    async fn accept(&mut self) -> (TcpStream, ()) {
        while let Some(stream) = self.0.recv().await {
            match TcpStream::from_std(stream) {
                Ok(stream) => return (stream, ()),
                Err(error) => tracing::warn!(%error, "a connection was lost"),
            }
        }
        pending().await
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
