//! Carrying announced changes to a client: on its connection, or on a `subscriptions/listen` stream.

use std::sync::Arc;

use rmcp::{
    ErrorData, Peer, RoleServer,
    model::{
        PromptListChangedNotification, ResourceListChangedNotification,
        ResourceUpdatedNotification, ResourceUpdatedNotificationParam, ServerNotification,
        SubscriptionFilter, ToolListChangedNotification,
    },
    service::SubscriptionContext,
};

use super::engine::{Engine, over_limit};
use crate::{
    handler::{Changed, Interests, Listener},
    manifest::Kind,
    vocabulary::Revision,
};

impl Engine {
    /// A handshake client hears of every list that is advertised as changing.
    pub(super) fn listener_for_handshake(&self, revision: Revision) -> Option<Arc<Listener>> {
        let advertised = self.advertised(revision);
        let everything = SubscriptionFilter::builder()
            .tools_list_changed()
            .prompts_list_changed()
            .resources_list_changed();
        let interests = lists_of(&everything.build().supported_by(advertised));
        (!interests.lists.is_empty() || self.serves_updates()).then(|| self.hub.listen(interests))
    }

    pub(super) fn serves_updates(&self) -> bool {
        self.advertised(Revision::V2024_11_05)
            .resources
            .as_ref()
            .is_some_and(|it| it.subscribe == Some(true))
    }

    pub(super) fn subscribe(&self, interests: &mut Interests, uri: &str) -> Result<(), ErrorData> {
        const LONGEST_URI: usize = 8192;
        let most = self.room.limits.subscriptions;
        if uri.len() > LONGEST_URI {
            return Err(ErrorData::invalid_params(
                format!("a subscribed URI can have at most {LONGEST_URI} bytes"),
                None,
            ));
        }
        interests
            .subscribe(uri, most)
            .then_some(())
            .ok_or_else(|| over_limit(most, "subscribed URIs"))
    }

    /// Begins to collect changes for a stream. This precedes its acknowledgement, so that no change
    /// falls between the two.
    pub(super) fn listener_for_stream(
        &self,
        requested: &SubscriptionFilter,
    ) -> Result<Arc<Listener>, ErrorData> {
        let accepted = requested.supported_by(self.advertised(Revision::V2026_07_28));
        let mut interests = lists_of(&accepted);
        for uri in accepted.resource_subscriptions.iter().flatten() {
            self.subscribe(&mut interests, uri)?;
        }
        Ok(self.hub.listen(interests))
    }

    pub(super) async fn stream(
        &self,
        listener: &Listener,
        context: &SubscriptionContext,
    ) -> Result<(), ErrorData> {
        let _open = self.streams.enter()?;
        let forward = async {
            while context.sink().send(notification(listener.next().await)).await.is_ok() {}
        };
        tokio::select! {
            biased;
            () = forward => {}
            () = context.cancelled() => {}
            () = self.room.closing.cancelled() => {}
        }
        Ok(())
    }
}

pub(super) async fn forward(listener: Arc<Listener>, peer: Peer<RoleServer>) {
    while peer.send_notification(notification(listener.next().await)).await.is_ok() {}
}

fn lists_of(filter: &SubscriptionFilter) -> Interests {
    let flags = [
        (Kind::Tool, filter.tools_list_changed),
        (Kind::Prompt, filter.prompts_list_changed),
        (Kind::Resource, filter.resources_list_changed),
    ];
    let mut interests = Interests::default();
    interests.lists.extend(flags.into_iter().filter(|it| it.1 == Some(true)).map(|it| it.0));
    interests
}

fn notification(change: Changed) -> ServerNotification {
    match change {
        Changed::List(Kind::Tool) => ToolListChangedNotification::default().into(),
        Changed::List(Kind::Prompt) => PromptListChangedNotification::default().into(),
        Changed::List(_) => ResourceListChangedNotification::default().into(),
        Changed::Resource(uri) => {
            ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into()
        }
    }
}
