//! What the server remembers of one client.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use tokio_util::task::AbortOnDropHandle;

use super::{Engine, in_flight::ConnectionId};
use crate::{
    asking::drivers::Outbound,
    handler::{Client, Listener, Sender},
    rmcp_bridge::Peers,
    vocabulary::Revision,
    wire::{ErrorData, Id, Outlet},
};

/// A pair of streams, an HTTP session, or one HTTP request outside any session. Dropping it
/// cancels its calls.
pub(crate) struct Connection {
    pub(super) engine: Arc<Engine>,
    pub(super) id: ConnectionId,
    /// Carries what belongs to no request.
    outlet: Arc<dyn Outlet>,
    pub(super) handshake: OnceLock<Handshake>,
    peers: OnceLock<Arc<Peers>>,
    /// Set if its subscriptions are kept apart from it.
    pub(crate) subscription_keeper: OnceLock<SubscriptionKeeper>,
}

/// Begins or ends a subscription to a URI.
type SubscriptionKeeper =
    Arc<dyn Fn(String, bool, Sender) -> BoxFuture<'static, Result<(), ErrorData>> + Send + Sync>;

pub(super) struct Handshake {
    pub(super) client: Arc<Client>,
    pub(super) listener: Option<Arc<Listener>>,
    pub(super) forwarding: OnceLock<AbortOnDropHandle<()>>,
}

impl Connection {
    pub(crate) fn new(engine: Arc<Engine>, outlet: Arc<dyn Outlet>) -> Self {
        let id = engine.in_flight.new_connection();
        Self {
            engine,
            id,
            outlet,
            handshake: OnceLock::new(),
            peers: OnceLock::new(),
            subscription_keeper: OnceLock::new(),
        }
    }

    pub(crate) fn handshake_client(&self) -> Option<&Arc<Client>> {
        self.handshake.get().map(|it| &it.client)
    }

    /// The revision that its handshake agreed on, if it has had one.
    pub(crate) fn revision(&self) -> Option<Revision> {
        self.handshake_client().map(|it| it.negotiation.revision())
    }

    pub(super) fn outbound(&self) -> Arc<dyn Outbound> {
        self.engine.in_flight.channel(self.id, self.outlet.clone())
    }

    pub(super) fn peers(&self) -> &Arc<Peers> {
        self.peers.get_or_init(|| Peers::new(self.outbound(), self.engine.shutdown.deaf.clone()))
    }

    /// What a request needs for the stream on which its subscriptions are heard.
    #[cfg(feature = "http")]
    pub(crate) fn listening_clearance(&self) -> crate::handler::Clearance {
        self.listener().map_or_default(|it| crate::Lock::locked(&it.interests).clearance())
    }

    pub(crate) fn listener(&self) -> Option<&Arc<Listener>> {
        self.handshake.get()?.listener.as_ref()
    }

    pub(crate) fn cancel_call(&self, id: Id) {
        self.engine.in_flight.cancel(self.id, id);
    }

    pub(crate) fn cancel_calls(&self) {
        self.engine.in_flight.cancel_all(self.id);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.cancel_calls();
    }
}
