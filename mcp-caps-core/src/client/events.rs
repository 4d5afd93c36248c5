use rmcp::{
    model::{ServerNotification, SubscriptionFilter},
    service::Subscription,
};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::{Result, link::Link};

type Pick<T> = Box<dyn Fn(ServerNotification) -> Option<T> + Send + Sync>;

/// One kind of notification from the server, in either era.
pub struct Events<T> {
    source: Source,
    pick: Pick<T>,
}

enum Source {
    Connection(Receiver<ServerNotification>),
    Stream(Box<Subscription>),
}

impl<T> Events<T> {
    pub(super) fn on_connection(
        link: &Link,
        pick: impl Fn(ServerNotification) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        Self {
            source: Source::Connection(link.service.service().notifications.subscribe()),
            pick: Box::new(pick),
        }
    }

    /// On 2026-07-28, changes come only on a stream that asks for them.
    pub(super) async fn of_changes(
        link: &Link,
        filter: SubscriptionFilter,
        pick: impl Fn(ServerNotification) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Self> {
        if link.revision.has_handshake() {
            return Ok(Self::on_connection(link, pick));
        }
        Ok(Self {
            source: Source::Stream(link.service.listen(filter).await?.into()),
            pick: Box::new(pick),
        })
    }

    /// The next one, or `None` once the client or the stream has closed. A reader that falls more
    /// than 1,024 notifications behind on a connection misses the oldest.
    pub async fn next(&mut self) -> Option<T> {
        loop {
            let notification = match &mut self.source {
                Source::Stream(stream) => stream.next().await.ok()??,
                Source::Connection(receiver) => match receiver.recv().await {
                    Ok(notification) => notification,
                    Err(RecvError::Lagged(_)) => continue,
                    Err(RecvError::Closed) => return None,
                },
            };
            if let Some(event) = (self.pick)(notification) {
                return Some(event);
            }
        }
    }
}
