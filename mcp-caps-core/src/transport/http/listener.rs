//! Accepting connections, and dealing them out to protocol threads, where they stay.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    net::{self, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::FutureExt;
use tokio::{net::TcpListener, runtime::Handle};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{HttpService, activity::Activity, connection};
use crate::{Lock, server::Engine, transport::signals, wire::over_limit};

/// Each open connection, oldest first.
type Open = Arc<Mutex<BTreeMap<u64, Arc<Activity>>>>;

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
    if service.engine().is_replica() {
        eprintln!("It is a replica, on Redis.");
    }

    let connections = TaskTracker::new();
    let runtimes = [vec![Handle::current()], others].concat();
    let (engine, refusing) = (service.engine(), CancellationToken::new());
    let grace_left = tokio::select! {
        biased;
        () = accept(listener, &service, &runtimes, (&connections, &refusing)) => unreachable!("it never ends"),
        grace_left = keep_open(engine) => grace_left,
    };
    if engine.is_replica() {
        // For the requests of the connections that were accepted last.
        tokio::time::sleep(grace_left.min(Duration::from_millis(100))).await;
    }
    refusing.cancel();
    let last_replies = engine.shut_down_within(grace_left).await;
    connections.close();
    if tokio::time::timeout_at(last_replies, connections.wait()).await.is_err() {
        tracing::warn!("shutting down with replies unread");
    }
    Ok(())
}

/// Completes when no more connections are to be accepted, with what is left of the grace. A replica
/// goes on for a while, so that its balancer can see that it is draining.
async fn keep_open(engine: &Engine) -> Duration {
    let (shutdown, grace) = (&engine.shutdown, engine.limits().shutdown_grace);
    shutdown.closing.cancelled().await;
    let began = tokio::time::Instant::now();
    if engine.is_replica() {
        shutdown.work.close();
        let draining = async {
            tokio::time::sleep(Duration::from_secs(1)).await;
            shutdown.work.wait().await;
        };
        drop(tokio::time::timeout(grace / 3, draining).await);
    }
    grace.saturating_sub(began.elapsed())
}

async fn accept(
    listener: TcpListener,
    service: &HttpService,
    runtimes: &[Handle],
    (connections, refusing): (&TaskTracker, &CancellationToken),
) {
    let (open, most) = (Open::default(), most_connections(service.engine().limits().connections));
    for (number, runtime) in (0..).zip(runtimes.iter().cycle()) {
        let socket = match listener.accept().await.and_then(|it| it.0.into_std()) {
            Ok(socket) => socket,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                evict_one(&open);
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if open.locked().len() >= most && !evict_one(&open) {
            turn_away(socket, most);
            continue;
        }
        let (open, activity) = (open.clone(), Arc::new(Activity::default()));
        open.locked().insert(number, activity.clone());
        let serving = connection::serve(socket, service.clone(), activity, refusing.clone()).map(
            move |served| {
                open.locked().remove(&number);
                drop(
                    served
                        .inspect_err(|reason| tracing::debug!(%reason, "a connection was closed")),
                );
            },
        );
        runtime.spawn(connections.track_future(serving).boxed());
        // A connection that was evicted gives its descriptor back only once its task has run.
        while connections.len() > most.saturating_add(SPARE_DESCRIPTORS / 4) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

/// Closes the connection that is least missed, so that silent ones cannot keep clients out.
fn evict_one(open: &Open) -> bool {
    let mut open = open.locked();
    let ranked = open.iter().rev().filter_map(|(number, it)| Some((it.expendability()?, *number)));
    let evicted = ranked.max_by_key(|it| it.0).and_then(|it| open.remove(&it.1));
    evicted.inspect(|it| it.eviction.notify_one()).is_some()
}

fn turn_away(mut socket: net::TcpStream, most: usize) {
    let text = over_limit(most, "connections").message;
    let head = "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1";
    let response = format!("{head}\r\ncontent-length: {}\r\n\r\n{text}", text.len());
    // Closing with input unread would reset the connection, and lose the response.
    drop(io::copy(&mut io::Read::take(&socket, 1 << 16), &mut io::sink()));
    drop(socket.write_all(response.as_bytes()));
}

/// For the handlers' own files and sockets.
const SPARE_DESCRIPTORS: usize = 128;

/// Asks the system for enough descriptors, and makes do with what it gives.
#[cfg(unix)]
fn most_connections(wanted: usize) -> usize {
    use rustix::process::{Resource, getrlimit, setrlimit};

    let mut limit = getrlimit(Resource::Nofile);
    let needed = (wanted as u64).saturating_add(1024).min(limit.maximum.unwrap_or(u64::MAX));
    limit.current = limit.current.map(|it| it.max(needed));
    let _ = setrlimit(Resource::Nofile, limit);
    let given = getrlimit(Resource::Nofile).current.and_then(|it| usize::try_from(it).ok());
    given.map_or(wanted, |given| wanted.min(given - SPARE_DESCRIPTORS.min(given / 2)))
}

#[cfg(not(unix))]
fn most_connections(wanted: usize) -> usize {
    wanted
}
