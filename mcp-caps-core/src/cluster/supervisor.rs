//! Staying connected to Redis, renewing the lease, and hearing messages.

use std::{pin::pin, time::Duration};

use futures::{StreamExt, future::BoxFuture};
use redis::{
    AsyncConnectionConfig,
    aio::{PubSubSink, PubSubStream},
};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::link::{Connection, Link, REPLICAS, Topic, millis};

/// A Redis that is silent for this long counts as down.
const PATIENCE: Duration = Duration::from_secs(2);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(250);
const RENEWALS_PER_LEASE: u32 = 5;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(crate) enum Event {
    /// Messages may have been missed until now. Later ones wait until this has been handled.
    Connected,
    /// With whether Redis is there and refuses this replica, as it does for a wrong password.
    Down {
        is_refused: bool,
    },
    /// The lease was renewed. After an outage everyone's has lapsed, so at first that means nothing.
    Renewed {
        trusts_leases: bool,
    },
    Message(Topic, Vec<u8>),
}

type Handle<'a> = &'a (dyn Fn(Event) -> BoxFuture<'a, ()> + Sync);

/// Never ends.
pub(crate) async fn supervise(link: &Link, handle: Handle<'_>) {
    let mut last_failure = None;
    loop {
        let failure = match timeout(PATIENCE, connect(link))
            .await
            .unwrap_or_else(|it| Err(it.into()))
        {
            Ok((connection, sink, stream)) => {
                let broken = connection.broken.clone().drop_guard();
                link.connection.send_replace(Some(connection));
                let attended = broken
                    .token()
                    .run_until_cancelled(attend(link, (sink, stream), handle, &mut last_failure))
                    .await;
                link.connection.send_replace(None);
                attended.and_then(Result::err).unwrap_or("a command failed".into())
            }
            Err(failure) => failure,
        };
        if last_failure.replace(failure.to_string()) != last_failure {
            tracing::warn!(%failure, "cannot use Redis, so only stateless calls are served");
        }
        let is_refused =
            failure.downcast_ref::<redis::RedisError>().is_some_and(|it| !it.is_io_error());
        handle(Event::Down { is_refused }).await;
        sleep(BETWEEN_ATTEMPTS).await;
    }
}

async fn connect(link: &Link) -> Result<(Connection, PubSubSink, PubSubStream), Failure> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(Some(PATIENCE));
    let commands = link.client.get_multiplexed_async_connection_with_config(&config).await?;
    let (mut sink, stream) = link.client.get_async_pubsub().await?.split();
    for topic in Topic::ALL {
        sink.subscribe(link.channel(topic)).await?;
    }
    Ok((
        Connection { commands, broken: CancellationToken::new(), since: Instant::now() },
        sink,
        stream,
    ))
}

async fn attend(
    link: &Link,
    (mut sink, mut stream): (PubSubSink, PubSubStream),
    handle: Handle<'_>,
    last_failure: &mut Option<String>,
) -> Result<(), Failure> {
    let channels = Topic::ALL.map(|it| (link.channel(it), it));
    renew(link).await?;
    last_failure.take().inspect(|_| tracing::warn!("connected to Redis again"));
    handle(Event::Connected).await;
    let mut renewing = pin!(async {
        loop {
            handle(Event::Renewed { trusts_leases: link.is_settled() }).await;
            sleep(link.lease / RENEWALS_PER_LEASE).await;
            holds_lease(link)?;
            renew(link).await?;
            timeout(PATIENCE, sink.ping::<redis::Value>()).await??;
        }
    });
    loop {
        let message = tokio::select! {
            biased;
            failed = &mut renewing => return failed,
            message = stream.next() => message.ok_or("the connection was closed")?,
        };
        // Whoever sent it may have given this replica up, and had the work done elsewhere.
        holds_lease(link)?;
        if let Some((_, topic)) = channels.iter().find(|it| it.0 == message.get_channel_name()) {
            handle(Event::Message(*topic, message.get_payload_bytes().into())).await;
        }
        tokio::task::coop::consume_budget().await;
    }
}

fn holds_lease(link: &Link) -> Result<(), Failure> {
    (link.living.borrow().0.elapsed() < link.lease)
        .ok_or_else(|| "this replica's lease has lapsed".into())
}

async fn renew(link: &Link) -> Result<(), Failure> {
    let asked = Instant::now();
    let living = link.try_run(&REPLICAS, "renew", millis(link.lease)).await;
    link.living.send_replace((
        asked,
        living.map_err(|it| it.map_or("the connection failed".into(), Failure::from))?,
    ));
    Ok(())
}
