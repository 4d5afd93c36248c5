//! rmcp's `ServerHandler`, for one connection or one stateless request.

// rmcp marks logging as deprecated, but handshake clients still use it.
#![allow(deprecated)]

use std::sync::{Arc, Mutex, OnceLock};

use futures::{FutureExt, future::BoxFuture};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::*,
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    engine::{Engine, shut_down},
    envelope::invalid_params,
    identify,
    invoke::Input,
    listen,
    lists::not_served,
    results::missing_capability,
};
use crate::{
    Lock,
    asking::Exchange,
    handler::{Client, Listener, Origin},
    manifest::Kind,
    schema::{Object, excerpt},
    vocabulary::{Capability, Need, Revision},
};

type Context = RequestContext<RoleServer>;
type Listeners = Vec<(SubscriptionFilter, Result<Arc<Listener>, ErrorData>)>;

pub(super) struct Connection {
    pub(super) engine: Arc<Engine>,
    handshake: OnceLock<Handshake>,
    /// rmcp asks for a stream's filter before it acknowledges, and hands over the stream after.
    opening: Mutex<Listeners>,
}

struct Handshake {
    client: Arc<Client>,
    listener: Option<Arc<Listener>>,
    forwarding: OnceLock<AbortOnDropHandle<()>>,
}

impl Connection {
    pub(super) fn new(engine: Arc<Engine>) -> Self {
        Self { engine, handshake: OnceLock::new(), opening: Mutex::default() }
    }

    pub(super) fn handshake_client(&self) -> Option<&Arc<Client>> {
        self.handshake.get().map(|it| &it.client)
    }

    /// Only the first handshake counts.
    pub(super) fn shake_hands(&self, client: Arc<Client>) {
        self.handshake.get_or_init(|| Handshake {
            listener: self.engine.listener_for_handshake(client.negotiation.revision()),
            client,
            forwarding: OnceLock::new(),
        });
    }

    fn origin(&self, context: &Context) -> Result<Origin, ErrorData> {
        // The stdio transport works it out as it reads, so that pipelined requests keep their order.
        if let Some(origin) = context.extensions.get::<Origin>() {
            return Ok(origin.clone());
        }
        identify::origin(self.handshake_client().cloned(), &context.meta)
    }

    fn exchange(&self, context: Context) -> Result<Exchange, ErrorData> {
        Ok(exchange(self.origin(&context)?, context))
    }

    /// `input` is what rmcp has read of a call, unless the HTTP service was there first.
    #[cfg_attr(not(feature = "http"), allow(unused_mut))]
    fn call(&self, input: Input, mut context: Context) -> Result<(Input, Exchange), ErrorData> {
        #[cfg(feature = "http")]
        if let Some((origin, input)) = super::http::taken(&mut context) {
            return Ok((input, exchange(origin, context)));
        }
        Ok((input, self.exchange(context)?))
    }

    /// Gives up on the author's code when a shutdown has waited long enough.
    fn in_time<'a, T: 'a>(
        &'a self,
        work: impl Future<Output = Result<T, ErrorData>> + Send + 'a,
    ) -> BoxFuture<'a, Result<T, ErrorData>> {
        let work = self.engine.room.overdue.run_until_cancelled(work);
        work.map(|result| result.unwrap_or_else(|| Err(shut_down()))).boxed()
    }

    fn task_origin(&self, context: Context) -> Result<Origin, ErrorData> {
        let origin = self.exchange(context)?.origin;
        let negotiated = origin.negotiation().require([Need::Capability(Capability::Tasks)]);
        negotiated.map_err(|refusal| {
            missing_capability(format!("this client has not negotiated {refusal}"), &refusal)
        })?;
        Ok(origin)
    }

    fn subscriber(&self) -> Result<&Listener, ErrorData> {
        let listener = self.handshake.get().and_then(|it| it.listener.as_deref());
        listener.filter(|_| self.engine.serves_updates()).ok_or_else(|| not_served("subscriptions"))
    }
}

pub(super) fn exchange(origin: Origin, context: Context) -> Exchange {
    #[cfg(feature = "http")]
    let (origin, context) = super::http::with_caller(origin, context);
    Exchange { origin, peer: context.peer, cancellation: context.ct }
}

fn cursor(params: Option<&PaginatedRequestParams>) -> Option<&str> {
    params?.cursor.as_deref()
}

// rmcp makes one future of all these and copies it several times, so the large ones are boxed.
impl ServerHandler for Connection {
    fn get_info(&self) -> ServerConfig {
        self.engine.introduce(
            self.handshake_client().map_or(Revision::V2026_07_28, |it| it.negotiation.revision()),
        )
    }

    async fn initialize(
        &self,
        params: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        #[cfg(feature = "http")]
        if let Some(client) = super::http::declared_client(&context) {
            self.shake_hands(client);
        }
        let result = self.handshake_client().map(|_| self.get_info());
        let result = result.ok_or_else(|| {
            ErrorData::invalid_params("`initialize` needs a protocolVersion", None)
        })?;
        if context.peer.peer_info().is_none() {
            context
                .peer
                .set_peer_info(params.with_protocol_version(result.protocol_version.clone()));
        }
        Ok(result)
    }

    async fn discover(&self, _: Context) -> Result<DiscoverResult, ErrorData> {
        let versions = ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .filter(|it| Revision::from_date(it.as_str()).is_some());
        Ok(DiscoverResult::from_server_info(
            versions.cloned().collect(),
            self.engine.introduce(Revision::V2026_07_28),
        ))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if let Some(Handshake { listener: Some(listener), forwarding, .. }) = self.handshake.get() {
            forwarding.get_or_init(|| {
                AbortOnDropHandle::new(crate::spawn(listen::forward(
                    listener.clone(),
                    context.peer,
                )))
            });
        }
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.engine.unchecked.has(&params.name) {
            let revision = self.origin(&context)?.revision();
            return self.in_time(self.engine.call_unchecked(params, revision, context)).await;
        }
        let input = Input::new(params.arguments, params.input_responses, params.request_state);
        let (input, exchange) = self.call(input, context)?;
        self.in_time(self.engine.call_tool_and_sign(&params.name, input, exchange)).await
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let input = Input::new(params.arguments, params.input_responses, params.request_state);
        let (input, exchange) = self.call(input, context)?;
        self.in_time(self.engine.get_prompt(params.name, input, exchange)).await
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let input = Input::new(None::<Object>, params.input_responses, params.request_state);
        let (input, exchange) = self.call(input, context)?;
        self.in_time(self.engine.read_resource(params.uri, input, exchange)).await
    }

    /// rmcp checks `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        let own = self.engine.catalog.named(Kind::Tool, name);
        let Some(own) = own else { return self.engine.unchecked.tool(name) };
        own.mirrors_arguments().then(|| Tool::new_with_raw("", None, own.inputs.schema.clone()))
    }

    async fn list_tools(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        self.engine.list_tools(cursor(params.as_ref()), &self.origin(&context)?)
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.engine.list_prompts(cursor(params.as_ref()), &self.origin(&context)?)
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.in_time(self.engine.list_resources(cursor(params.as_ref()), &self.origin(&context)?))
            .await
    }

    async fn list_resource_templates(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.engine.list_templates(cursor(params.as_ref()), &self.origin(&context)?)
    }

    async fn complete(
        &self,
        params: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        self.in_time(self.engine.complete(params, self.origin(&context)?.revision())).await
    }

    async fn set_level(
        &self,
        params: SetLevelRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        let origin = self.origin(&context)?;
        self.engine
            .advertised(origin.revision())
            .logging
            .as_ref()
            .ok_or_else(|| not_served("logging"))?;
        *origin.client.log_level.locked() = identify::log_level(&serde_json::json!(params.level))?;
        Ok(())
    }

    async fn subscribe(&self, params: SubscribeRequestParams, _: Context) -> Result<(), ErrorData> {
        self.engine.subscribe(&mut self.subscriber()?.interests.locked(), &params.uri)
    }

    async fn unsubscribe(
        &self,
        params: UnsubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.subscriber()?.interests.locked().unsubscribe(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        self.opening.locked().push((requested.clone(), self.engine.listener_for_stream(requested)));
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let listener = {
            let mut opening = self.opening.locked();
            let at = opening.iter().position(|it| it.0 == *context.requested());
            at.map_or_else(
                || self.engine.listener_for_stream(context.requested()),
                |at| opening.remove(at).1,
            )?
        };
        self.engine.stream(&listener, &context).boxed().await
    }

    async fn get_task(
        &self,
        params: GetTaskParams,
        context: Context,
    ) -> Result<GetTaskResult, ErrorData> {
        let task = self.engine.tasks.get(&params.task_id, &self.task_origin(context)?)?;
        let task = task.map_err(|refusal| {
            missing_capability(format!("the task's question needs {refusal}"), &refusal)
        })?;
        let mut result = GetTaskResult::new(task);
        result.meta = Some(self.engine.identity.clone());
        Ok(result)
    }

    async fn update_task(
        &self,
        params: UpdateTaskParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.engine.tasks.answer(
            &params.task_id,
            &self.task_origin(context)?,
            params.input_responses,
        )
    }

    async fn cancel_task(
        &self,
        params: CancelTaskParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        self.engine.tasks.cancel(&params.task_id, &self.task_origin(context)?)
    }

    /// rmcp sends a known method here when its params do not parse.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: Context,
    ) -> Result<CustomResult, ErrorData> {
        let is_stateless = context.meta.protocol_version().is_some_and(|it| !it.has_initialize());
        Err(unreadable(&request.method, request.params.unwrap_or_default(), is_stateless))
    }
}

fn unreadable(method: &str, params: serde_json::Value, is_stateless: bool) -> ErrorData {
    fn problem<P: serde::de::DeserializeOwned>(params: serde_json::Value) -> String {
        P::deserialize(params).err().map_or("they are missing".into(), |error| error.to_string())
    }
    let problem = match method {
        "initialize" if !is_stateless => problem::<InitializeRequestParams>(params),
        "prompts/get" => problem::<GetPromptRequestParams>(params),
        "resources/read" => problem::<ReadResourceRequestParams>(params),
        "completion/complete" => problem::<CompleteRequestParams>(params),
        "tasks/get" | "tasks/cancel" => problem::<GetTaskParams>(params),
        "tasks/update" => problem::<UpdateTaskParams>(params),
        "subscriptions/listen" => problem::<SubscriptionsListenRequestParams>(params),
        "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list" => {
            problem::<PaginatedRequestParams>(params)
        }
        "logging/setLevel" if !is_stateless => problem::<SetLevelRequestParams>(params),
        "resources/subscribe" | "resources/unsubscribe" if !is_stateless => {
            problem::<SubscribeRequestParams>(params)
        }
        _ => {
            return ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("unknown method `{}`", excerpt(method)),
                None,
            );
        }
    };
    invalid_params(method, problem)
}
