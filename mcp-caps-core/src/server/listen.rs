//! Carrying announced changes to a client: on its connection, or on a `subscriptions/listen` stream.

use std::{collections::BTreeSet, sync::Arc};

use rmcp::model::SubscriptionFilter;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Connection, Engine,
    connection::Handshake,
    request::{Request, Served},
    tasks::require_extension,
};
use crate::{
    Lock,
    asking::drivers::{Exchange, Outbound},
    handler::{Changed, Interests, Listener, Origin, Sender, Subscription},
    manifest::Kind,
    schema::Object,
    tasks::Reading,
    vocabulary::Feature,
    wire::{Challenge, ErrorCode, ErrorData, JsonObject, Members, meta, not_served},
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

pub(super) fn subscribe(mut request: Request<'_>) -> Result<Served, ErrorData> {
    request.keep_meta()?;
    let (engine, listener) = (request.engine.clone(), request.connection.subscriber()?.clone());
    let (uri, origin) = (request.params.members.text("uri")?.into_owned(), request.origin);
    let subscription = engine.subscription(&uri, &origin.sender)?;
    let keeper = request.connection.subscription_keeper.get().cloned();
    if keeper.is_none() && !engine.has_private_resources() {
        engine.add_uri(&mut listener.interests.locked(), &uri, subscription)?;
        return Ok(Served::Now(JsonObject::default()));
    }
    Ok(Served::later(async move {
        if engine.has_private_resources() {
            engine.check_subscription(&uri, &origin).await?;
        }
        match keeper {
            Some(keep) => keep(uri, true, origin.sender).await?,
            None => engine.add_uri(&mut listener.interests.locked(), &uri, subscription)?,
        }
        Ok(JsonObject::default())
    }))
}

pub(super) fn unsubscribe(request: Request<'_>) -> Result<Served, ErrorData> {
    let (listener, uri) = (request.connection.subscriber()?, request.params.members.text("uri")?);
    if let Some(keep) = request.connection.subscription_keeper.get() {
        let ending = keep(uri.into_owned(), false, request.origin.sender);
        return Ok(Served::later(async { ending.await.map(|()| JsonObject::default()) }));
    }
    listener.interests.locked().unsubscribe(&uri);
    Ok(Served::Now(JsonObject::default()))
}

pub(super) fn listen(mut request: Request<'_>) -> Result<Served, ErrorData> {
    if request.engine.has_private_resources() {
        request.keep_meta()?;
    }
    let (engine, revision) = (request.engine.clone(), request.origin.revision());
    let mut filter: SubscriptionFilter = request.params.members.required("notifications")?;
    let mut task_ids = tasks_asked_for(&request)?;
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
        engine.add_uri(&mut interests, uri, engine.subscription(uri, &origin.sender)?)?;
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
        if let Some(ids) = &mut task_ids {
            for id in std::mem::take(ids) {
                match engine.task(&id, &origin, Reading::Watch).await {
                    Ok(_) => ids.push(id),
                    Err(error) if error.code == ErrorCode::INVALID_PARAMS => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let _watching: Vec<_> = task_ids
            .iter()
            .flatten()
            .map(|it| engine.tasks.watchers.watch(it, &listener))
            .collect();
        let granted = JsonObject::of(&filter).with_some("taskIds", task_ids.as_ref());
        let acknowledgement = labelled.clone().with_object("notifications", &granted);
        outbound.notify("notifications/subscriptions/acknowledged", acknowledgement).await;
        tokio::select! {
            biased;
            () = origin.sender.expiry() => {}
            () = forward(listener.clone(), outbound, labelled, Some((engine.clone(), origin.clone()))) => {}
            () = engine.shutdown.closing.cancelled() => {}
        }
        Ok(engine.completed(JsonObject::default(), Some(own_meta), revision))
    }))
}

impl Connection {
    /// Changes are held back until the client says that it is ready.
    pub(crate) fn forward_changes(&self) {
        if let Some(Handshake { listener: Some(listener), forwarding, .. }) = self.handshake.get() {
            forwarding.get_or_init(|| {
                let forwarding =
                    forward(listener.clone(), self.outbound(), JsonObject::default(), None);
                AbortOnDropHandle::new(crate::spawn(forwarding))
            });
        }
    }

    fn subscriber(&self) -> Result<&Arc<Listener>, ErrorData> {
        self.listener()
            .filter(|_| self.engine.has(Feature::ResourceUpdates))
            .ok_or_else(|| not_served("subscriptions"))
    }

    /// For a subscription that has been checked already, perhaps by another replica.
    #[cfg(feature = "redis")]
    pub(crate) fn subscribe(&self, uri: &str, sender: &Sender) -> Result<(), ErrorData> {
        let subscription = self.engine.subscription(uri, sender)?;
        self.engine.add_uri(&mut self.subscriber()?.interests.locked(), uri, subscription)
    }
}

impl Engine {
    fn subscription(&self, uri: &str, sender: &Sender) -> Result<Subscription, ErrorData> {
        const LONGEST_URI: usize = 8192;
        if uri.len() > LONGEST_URI {
            let problem = format!("a subscribed URI can have at most {LONGEST_URI} bytes");
            return Err(ErrorData::invalid_params(problem, None));
        }
        // It is kept as it was spelled and decoded, and waits in two more copies once it has changed.
        let _bytes = self.held.take(&sender.owner, 4 * (uri.len() + 64))?;
        let served = self.has_private_resources().then(|| self.catalog.serving(uri)).flatten();
        let clearance = served.map_or_default(|(entry, _)| {
            entry.clearance.clone().with_held(
                entry.handler.optional_scopes(),
                sender.caller.as_ref(),
                &self.hub.implications,
            )
        });
        Ok(Subscription { caller: sender.caller.clone(), clearance, _bytes })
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

/// The `taskIds` of a filter, which rmcp's type lacks. `None` if there are none to be had.
fn tasks_asked_for(request: &Request<'_>) -> Result<Option<Vec<String>>, ErrorData> {
    let filter: Members<'_> = request.params.members.required("notifications")?;
    let Some(ids) = filter.optional::<BTreeSet<String>>("taskIds")? else { return Ok(None) };
    require_extension(&request.origin)?;
    let most = request.engine.limits().subscriptions;
    (ids.len() <= most).ok_or_else(|| {
        ErrorData::invalid_params(
            format!("this is past the limit of {most} tasks on one stream"),
            None,
        )
    })?;
    Ok(request.engine.has_tasks().then(|| ids.into_iter().collect()))
}

/// Never ends. Each notification has `params`, and those of its own. Tasks are read as `watcher`.
async fn forward(
    listener: Arc<Listener>,
    outbound: Arc<dyn Outbound>,
    params: JsonObject,
    watcher: Option<(Arc<Engine>, Origin)>,
) {
    loop {
        let (change, params) = (listener.next().await, params.clone());
        let (method, params) = match change {
            Changed::List(Kind::Tool) => ("notifications/tools/list_changed", params),
            Changed::List(Kind::Prompt) => ("notifications/prompts/list_changed", params),
            Changed::List(_) => ("notifications/resources/list_changed", params),
            Changed::Resource(uri) => ("notifications/resources/updated", params.with("uri", &uri)),
            Changed::Task(id) => {
                let Some((engine, origin)) = &watcher else { continue };
                let Ok(Ok(task)) = engine.task(&id, origin, Reading::Watch).await else { continue };
                ("notifications/tasks", task.with_members(&params))
            }
        };
        outbound.notify(method, params).await;
        tokio::task::coop::consume_budget().await;
    }
}
