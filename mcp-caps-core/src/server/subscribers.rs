//! Who may hear that a resource has changed: only someone who could read it.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;

use super::{Engine, Input, catalog::Catalog, jobs::Purpose};
use crate::{
    asking::drivers::{Exchange, Outbound},
    handler::{Caller, Clearance, Interests, Listener, Origin},
    uri::decoded,
    wire::{Challenge, ErrorData, JsonObject},
};

/// Sends the client nothing, and fails each question with these words.
pub(super) struct Mute(pub(super) &'static str);

impl Outbound for Mute {
    fn notify<'a>(&'a self, _: &'a str, _: JsonObject) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }

    fn ask<'a>(&'a self, _: &'a str, _: Value) -> BoxFuture<'a, Result<Value, ErrorData>> {
        Box::pin(async move { Err(ErrorData::internal_error(self.0, None)) })
    }
}

impl Engine {
    /// Whether some subscriptions are checked.
    pub(super) fn has_private_resources(&self) -> bool {
        self.catalog.has_private_resources || self.server.layers.is_some()
    }

    pub(super) fn listener(&self, interests: Interests) -> Arc<Listener> {
        let catalog = self.has_private_resources().then(|| self.catalog.clone());
        let is_layered = self.server.layers.is_some();
        self.hub.listen(
            interests,
            catalog.map(|it| {
                Box::new(move |changed: &str, heard: &str| {
                    it.is_same_resource(changed, heard, is_layered)
                }) as _
            }),
        )
    }

    /// One challenge for all that these resources require.
    pub(super) fn admit_subscriber<'a>(
        &self,
        uris: impl Iterator<Item = &'a str>,
        caller: Option<&Caller>,
    ) -> Result<(), Challenge> {
        let mut clearance = Clearance::default();
        if self.has_private_resources() {
            uris.filter_map(|uri| self.catalog.serving(uri))
                .for_each(|it| clearance.join(&it.0.clearance));
        }
        clearance.admit(caller, &self.hub.implications)
    }

    /// Fails as a read of `uri` would, if that depends on who reads.
    pub(super) async fn check_subscription(
        self: &Arc<Self>,
        uri: &str,
        origin: &Origin,
    ) -> Result<(), ErrorData> {
        let (entry, variables) = self.find_resource(uri, origin.revision())?;
        if !entry.is_guarded() && self.server.layers.is_none() {
            return Ok(());
        }
        let input = Input {
            arguments: variables.into(),
            uri: uri.into(),
            purpose: Purpose::Subscription,
            ..Input::default()
        };
        let mute = Mute(
            "nothing can be asked while subscribing, so the resource needs a `subscribe` function",
        );
        let exchange = Exchange { origin: origin.clone(), outbound: Arc::new(mute) };
        self.invoke(entry, input, exchange)?.finish().await.map(drop)
    }
}

impl Catalog {
    /// Subscriptions match loosely, but two spellings that differ only in an escape or in case can
    /// be two people's resources.
    fn is_same_resource(&self, changed: &str, subscribed: &str, is_layered: bool) -> bool {
        match [changed, subscribed].map(|uri| self.serving(uri)) {
            [Some(one), Some(other)]
                if is_layered || one.0.is_guarded() || other.0.is_guarded() =>
            {
                (one.0.index, one.1) == (other.0.index, other.1)
            }
            [Some(_), Some(_)] => true,
            _ => decoded(subscribed) == changed,
        }
    }
}
