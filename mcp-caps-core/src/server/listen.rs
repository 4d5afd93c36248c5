//! Carrying announced changes to a client: on its connection, or on a `subscriptions/listen` stream.

use std::sync::Arc;

use rmcp::model::SubscriptionFilter;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Connection, Engine,
    connection::Handshake,
    request::{Request, Served},
};
use crate::{
    Lock,
    asking::drivers::{Exchange, Outbound},
    handler::{Changed, Interests, Listener, Origin, Subscription},
    manifest::Kind,
    schema::Object,
    vocabulary::Feature,
    wire::{Challenge, ErrorData, JsonObject, meta, not_served},
};

const LISTS: [(Kind, Feature); 3] = [
    (Kind::Tool, Feature::ToolsChanged),
    (Kind::Prompt, Feature::PromptsChanged),
    (Kind::Resource, Feature::ResourcesChanged),
];

/// A handshake client hears of every list that is advertised as changing.
pub(super) fn listener_for_handshake(engine: &Engine) -> Option<Arc<Listener>> {
    let mut interests = Interests::default();
    interests.lists.extend(LISTS.iter().filter(|it| engine.has(it.1)).map(|it| it.0));
    let hears_any = !interests.lists.is_empty() || engine.has(Feature::ResourceUpdates);
    hears_any.then(|| engine.listener(interests))
}

/// Changes are held back until the client says that it is ready.
pub(super) fn forward_changes(connection: &Connection) {
    if let Some(Handshake { listener: Some(listener), forwarding, .. }) = connection.handshake.get()
    {
        forwarding.get_or_init(|| {
            let forwarding =
                forward(listener.clone(), connection.outbound(), JsonObject::default());
            AbortOnDropHandle::new(crate::spawn(forwarding))
        });
    }
}

pub(super) fn subscribe(mut request: Request<'_>) -> Result<Served, ErrorData> {
    request.keep_meta()?;
    let (engine, listener) = (request.engine.clone(), subscriber(&request)?.clone());
    let (uri, origin) = (request.params.members.text("uri")?.into_owned(), request.origin);
    let subscription = engine.subscription(&uri, &origin)?;
    let add = move |engine: &Engine, uri: &str| {
        engine
            .add_uri(&mut listener.interests.locked(), uri, subscription)
            .map(|()| JsonObject::default())
    };
    if !engine.has_private_resources() {
        return add(&engine, &uri).map(Served::Now);
    }
    Ok(Served::later(async move {
        engine.check_subscription(&uri, &origin).await?;
        add(&engine, &uri)
    }))
}

pub(super) fn unsubscribe(request: Request<'_>) -> Result<Served, ErrorData> {
    subscriber(&request)?.interests.locked().unsubscribe(&request.params.members.text("uri")?);
    Ok(Served::Now(JsonObject::default()))
}

pub(super) fn listen(mut request: Request<'_>) -> Result<Served, ErrorData> {
    if request.engine.has_private_resources() {
        request.keep_meta()?;
    }
    let (engine, revision) = (request.engine.clone(), request.origin.revision());
    let mut filter: SubscriptionFilter = request.params.members.required("notifications")?;
    let mut interests = Interests::default();
    let flags = [
        &mut filter.tools_list_changed,
        &mut filter.prompts_list_changed,
        &mut filter.resources_list_changed,
    ];
    for (flag, (kind, feature)) in flags.into_iter().zip(LISTS) {
        flag.take_if(|is_wanted| !*is_wanted || !engine.has(feature));
        interests.lists.extend(flag.and(Some(kind)));
    }
    filter.resource_subscriptions.take_if(|_| !engine.has(Feature::ResourceUpdates));
    let (uris, origin) = (filter.resource_subscriptions.iter().flatten(), &request.origin);
    engine.admit_subscriber(uris.clone().map(String::as_str), origin.caller())?;
    for uri in uris {
        engine.add_uri(&mut interests, uri, engine.subscription(uri, origin)?)?;
    }
    let open = engine.streams.take(&origin.sender.owner, 1)?;
    // This precedes the acknowledgement, so that no change falls between the two.
    let listener = engine.listener(interests);
    let own_meta = Object::from_iter([(meta::SUBSCRIPTION_ID.into(), json!(request.ticket.id))]);
    let labelled = JsonObject::default().with("_meta", &own_meta);
    let Exchange { origin, outbound } = request.into_exchange();
    Ok(Served::later(async move {
        let _open = open;
        if let Some(uris) =
            filter.resource_subscriptions.as_mut().filter(|_| engine.has_private_resources())
        {
            for uri in std::mem::take(uris) {
                match engine.check_subscription(&uri, &origin).await {
                    Ok(()) => uris.push(uri),
                    Err(error) if Challenge::within(&error).is_some() => return Err(error),
                    // The rest of the stream is still wanted.
                    Err(_) => listener.forget(&uri),
                }
            }
        }
        let acknowledgement = labelled.clone().with("notifications", &filter);
        outbound.notify("notifications/subscriptions/acknowledged", acknowledgement).await;
        tokio::select! {
            biased;
            () = origin.sender.expiry() => {}
            () = forward(listener, outbound, labelled) => {}
            () = engine.shutdown.closing.cancelled() => {}
        }
        Ok(engine.completed(JsonObject::default(), Some(own_meta), revision))
    }))
}

fn subscriber<'a>(request: &Request<'a>) -> Result<&'a Arc<Listener>, ErrorData> {
    let listener = request.connection.handshake.get().and_then(|it| it.listener.as_ref());
    let served = listener.filter(|_| request.engine.has(Feature::ResourceUpdates));
    served.ok_or_else(|| not_served("subscriptions"))
}

impl Engine {
    fn subscription(&self, uri: &str, origin: &Origin) -> Result<Subscription, ErrorData> {
        const LONGEST_URI: usize = 8192;
        if uri.len() > LONGEST_URI {
            let problem = format!("a subscribed URI can have at most {LONGEST_URI} bytes");
            return Err(ErrorData::invalid_params(problem, None));
        }
        // It is kept as it was spelled and decoded, and waits in two more copies once it has changed.
        let _bytes = self.held.take(&origin.sender.owner, 4 * (uri.len() + 64))?;
        let served = self.has_private_resources().then(|| self.catalog.serving(uri)).flatten();
        let clearance = served.map_or_default(|(entry, _)| {
            entry.clearance.clone().with_held(
                entry.handler.optional_scopes(),
                origin.caller(),
                &self.hub.implications,
            )
        });
        Ok(Subscription { caller: origin.caller().cloned(), clearance, _bytes })
    }

    fn add_uri(
        &self,
        interests: &mut Interests,
        uri: &str,
        subscription: Subscription,
    ) -> Result<(), ErrorData> {
        let most = self.limits().subscriptions;
        interests.subscribe(uri, subscription, most).ok_or_else(|| {
            ErrorData::internal_error(
                format!("this is past the limit of {most} subscribed URIs"),
                None,
            )
        })
    }
}

/// Never ends. Each notification has `params`, and those of its own.
async fn forward(listener: Arc<Listener>, outbound: Arc<dyn Outbound>, params: JsonObject) {
    loop {
        let (change, params) = (listener.next().await, params.clone());
        let (method, params) = match change {
            Changed::List(Kind::Tool) => ("notifications/tools/list_changed", params),
            Changed::List(Kind::Prompt) => ("notifications/prompts/list_changed", params),
            Changed::List(_) => ("notifications/resources/list_changed", params),
            Changed::Resource(uri) => ("notifications/resources/updated", params.with("uri", &uri)),
        };
        outbound.notify(method, params).await;
        tokio::task::coop::consume_budget().await;
    }
}
