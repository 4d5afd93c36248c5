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
    asking::drivers::Outbound,
    handler::{Changed, Interests, Listener},
    manifest::Kind,
    schema::Object,
    vocabulary::Feature,
    wire::{ErrorData, JsonObject, meta, not_served},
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
    hears_any.then(|| engine.hub.listen(interests))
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

pub(super) fn subscribe(request: Request<'_>) -> Result<Served, ErrorData> {
    let interests = &subscriber(&request)?.interests;
    add_uri(&request, &mut interests.locked(), &request.params.members.text("uri")?)?;
    Ok(Served::Now(JsonObject::default()))
}

pub(super) fn unsubscribe(request: Request<'_>) -> Result<Served, ErrorData> {
    subscriber(&request)?.interests.locked().unsubscribe(&request.params.members.text("uri")?);
    Ok(Served::Now(JsonObject::default()))
}

pub(super) fn listen(request: Request<'_>) -> Result<Served, ErrorData> {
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
    for uri in filter.resource_subscriptions.iter().flatten() {
        add_uri(&request, &mut interests, uri)?;
    }
    let open = engine.streams.take(&request.origin.sender.owner, 1)?;
    // This precedes the acknowledgement, so that no change falls between the two.
    let listener = engine.hub.listen(interests);
    let own_meta = Object::from_iter([(meta::SUBSCRIPTION_ID.into(), json!(request.ticket.id))]);
    let labelled = JsonObject::default().with("_meta", &own_meta);
    let acknowledgement = labelled.clone().with("notifications", &filter);
    let outbound = request.into_exchange().outbound;
    Ok(Served::later(async move {
        let _open = open;
        outbound.notify("notifications/subscriptions/acknowledged", acknowledgement).await;
        tokio::select! {
            biased;
            () = forward(listener, outbound, labelled) => {}
            () = engine.shutdown.closing.cancelled() => {}
        }
        Ok(engine.completed(JsonObject::default(), Some(own_meta), revision))
    }))
}

fn subscriber<'a>(request: &Request<'a>) -> Result<&'a Listener, ErrorData> {
    let listener = request.connection.handshake.get().and_then(|it| it.listener.as_deref());
    let served = listener.filter(|_| request.engine.has(Feature::ResourceUpdates));
    served.ok_or_else(|| not_served("subscriptions"))
}

fn add_uri(request: &Request<'_>, interests: &mut Interests, uri: &str) -> Result<(), ErrorData> {
    const LONGEST_URI: usize = 8192;
    let most = request.engine.limits().subscriptions;
    if uri.len() > LONGEST_URI {
        let problem = format!("a subscribed URI can have at most {LONGEST_URI} bytes");
        return Err(ErrorData::invalid_params(problem, None));
    }
    // It is kept as it was spelled and decoded, and waits in two more copies once it has changed.
    let bytes = request.engine.held.take(&request.origin.sender.owner, 4 * (uri.len() + 64))?;
    interests.subscribe(uri, bytes, most).ok_or_else(|| {
        ErrorData::internal_error(format!("this is past the limit of {most} subscribed URIs"), None)
    })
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
