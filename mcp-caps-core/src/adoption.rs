//! Our handlers inside someone else's rmcp server.

use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::{
    Peer, RoleServer, ServiceError,
    handler::server::{
        prompt::PromptContext,
        router::{
            prompt::{PromptRoute, PromptRouter},
            tool::{ToolRoute, ToolRouter},
        },
        tool::ToolCallContext,
    },
    model::{
        ClientResult, CustomNotification, CustomRequest, InputRequiredResult, ServerNotification,
        ServerRequest,
    },
    service::{PeerRequestOptions, RequestContext, RequestHandle},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    asking::drivers::{Exchange, Outbound},
    handler::{Answers, Origin},
    manifest::{Kind, SetupError},
    schema::Object,
    server::{Engine, Input, Server, handshake_client, origin},
    telemetry::Arrival,
    vocabulary::{Capability, Revision},
    wire::{ErrorData, JsonObject, Members, invalid_params, json_text},
};

impl Server {
    /// Adds this server's tools, with their guards, to an rmcp router.
    ///
    /// Do it once and keep the router: a handler that waits for an answer lives in it.
    ///
    /// # Errors
    ///
    /// If the router already has a tool of the same name, or a tool needs what only a whole mcp-caps
    /// server has: `Tasks`, `Log`, a change handle, `app` or `disabled`. The router is then unchanged.
    pub fn add_tools_to<S: Send + Sync + 'static>(
        &self,
        router: &mut ToolRouter<S>,
    ) -> Result<(), SetupError> {
        let engine = self.for_adoption(Kind::Tool, |name| router.map.contains_key(name))?;
        for entry in engine.catalog.of_kind(Kind::Tool) {
            let engine = engine.clone();
            router.add_route(ToolRoute::new_dyn(
                entry.tool(Revision::V2026_07_28),
                move |call: ToolCallContext<'_, S>| {
                    let input = input(call.arguments, call.input_responses, call.request_state);
                    let (engine, name, context) = (engine.clone(), call.name, call.request_context);
                    Box::pin(async move {
                        let result = serve(&engine, Kind::Tool, &name, input, context).await?;
                        typed::<rmcp::model::CallToolResult, _>(result)
                    })
                },
            ));
        }
        Ok(())
    }

    /// Adds this server's prompts, with their guards, to an rmcp router.
    ///
    /// # Errors
    ///
    /// As [`add_tools_to`](Self::add_tools_to).
    pub fn add_prompts_to<S: Send + Sync + 'static>(
        &self,
        router: &mut PromptRouter<S>,
    ) -> Result<(), SetupError> {
        let engine = self.for_adoption(Kind::Prompt, |name| router.map.contains_key(name))?;
        for entry in engine.catalog.of_kind(Kind::Prompt) {
            let engine = engine.clone();
            router.add_route(PromptRoute::new_dyn(
                entry.prompt(Revision::V2026_07_28),
                move |get: PromptContext<'_, S>| {
                    let input = input(get.arguments, get.input_responses, get.request_state);
                    let (engine, name, context) = (engine.clone(), get.name, get.context);
                    Box::pin(async move {
                        let result = serve(&engine, Kind::Prompt, &name, input, context).await?;
                        typed::<rmcp::model::GetPromptResult, _>(result)
                    })
                },
            ));
        }
        Ok(())
    }

    fn for_adoption(
        &self,
        kind: Kind,
        is_taken: impl Fn(&str) -> bool,
    ) -> Result<Arc<Engine>, SetupError> {
        if self.local_caller.is_some() {
            return Err(SetupError(
                "an rmcp router may be served over HTTP, so it cannot have a `local_caller`: \
                mount the router with `rmcp_tools` instead"
                    .into(),
            ));
        }
        let engine = Engine::new(self.clone())?;
        if let Some(family) =
            engine.catalog.entries.iter().find(|it| it.is_family() && kind == Kind::Tool)
        {
            let problem = "an rmcp router cannot serve run-time tools: mount the router with `rmcp_tools` instead";
            return Err(SetupError(format!("tool `{}`: {problem}", family.name)));
        }
        for entry in engine.catalog.of_kind(kind) {
            let handler = entry.handler;
            let whole_server = [
                ("tasks", handler.uses(Capability::Tasks)),
                ("its app", handler.tool.app.is_some()),
                ("`disabled`", handler.disabled),
            ];
            let whole_server = whole_server.into_iter().filter(|it| it.1).map(|it| it.0);
            let problem = match handler.features().map(|it| it.name()).chain(whole_server).next() {
                _ if is_taken(&entry.name) => "the router already has one of that name".into(),
                Some(feature) => format!(
                    "an rmcp router cannot serve {feature}: mount the router with `rmcp_tools` instead"
                ),
                None => continue,
            };
            return Err(SetupError(format!("{kind} `{}`: {problem}", entry.name)));
        }
        Ok(engine)
    }
}

fn input(arguments: Option<Object>, answers: Option<Answers>, state: Option<String>) -> Input {
    let (arguments, answers) = (arguments.map_or_default(Into::into), answers.unwrap_or_default());
    Input { arguments, answers, state, ..Input::default() }
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

async fn serve(
    engine: &Arc<Engine>,
    kind: Kind,
    name: &str,
    input: Input,
    context: RequestContext<RoleServer>,
) -> Result<Value, ErrorData> {
    let (origin, arrival) = origin_of(&context)?;
    let input = Input { arrival, ..input };
    let exchange = Exchange { origin, outbound: Arc::new(context.peer) };
    // rmcp finds the stream for a question by the task that asks it.
    let serving =
        async { engine.invoke(engine.find(kind, name)?, input, exchange)?.finish().await };
    let served = context.ct.run_until_cancelled(serving).await;
    served.ok_or_else(|| internal("the call was cancelled"))??.to_value().map_err(internal)
}

fn typed<Complete, Response>(result: Value) -> Result<Response, ErrorData>
where
    Complete: DeserializeOwned,
    Response: From<Complete> + From<InputRequiredResult>,
{
    let response = match result["resultType"].as_str() {
        Some("input_required") => {
            serde_json::from_value::<InputRequiredResult>(result).map(Into::into)
        }
        _ => serde_json::from_value::<Complete>(result).map(Into::into),
    };
    response.map_err(internal)
}

/// rmcp's `client_capabilities()` lets `_meta` override a handshake, so the peer is read instead.
fn origin_of(context: &RequestContext<RoleServer>) -> Result<(Origin, Arrival), ErrorData> {
    fn members(json: &str) -> Result<Members<'_>, ErrorData> {
        serde_json::from_str(json).map_err(invalid_params)
    }
    let info = context.peer.peer_info().filter(|it| it.protocol_version.has_initialize());
    let handshake = info.map(|it| handshake_client(&members(&json_text(&*it))?)).transpose()?;
    let meta = json_text(&context.meta);
    let meta = members(&meta)?;
    let mut origin = origin(handshake.as_ref(), &meta)?;
    origin.meta = Some(meta.to_object()?.into());
    #[cfg(feature = "http")]
    if let Some(parts) = context.extensions.get::<http::request::Parts>() {
        origin.sender = crate::handler::Sender::of_http(Arc::new(parts.clone()), None);
    }
    Ok((origin, Arrival::of(None, &meta)))
}

impl Outbound for Peer<RoleServer> {
    fn notify<'a>(&'a self, method: &'a str, params: JsonObject) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let notification = CustomNotification::new(method, params.to_value().ok());
            let sent = self.send_notification(ServerNotification::CustomNotification(notification));
            if let Err(error) = sent.await {
                tracing::debug!(%error, "a notification was not delivered");
            }
        })
    }

    fn ask<'a>(
        &'a self,
        method: &'a str,
        params: Value,
    ) -> BoxFuture<'a, Result<Value, ErrorData>> {
        Box::pin(async move {
            let request = ServerRequest::CustomRequest(CustomRequest::new(method, Some(params)));
            let sent = self.send_cancellable_request(request, PeerRequestOptions::no_options());
            let mut open = std::mem::DropGuard::new(sent.await.map_err(internal)?, withdraw);
            let answer = (&mut open.rx).await;
            drop(std::mem::DropGuard::dismiss(open));
            match answer.map_err(internal)? {
                Ok(ClientResult::CustomResult(result)) => Ok(result.0),
                Ok(result) => serde_json::to_value(result).map_err(internal),
                Err(ServiceError::McpError(error)) => Err(error),
                Err(error) => Err(internal(error)),
            }
        })
    }
}

fn withdraw(question: RequestHandle<RoleServer>) {
    // There is no runtime if the question is dropped because that has stopped.
    if tokio::runtime::Handle::try_current().is_ok() {
        crate::spawn(async { drop(question.cancel(None).await) });
    }
}
