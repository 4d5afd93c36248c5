//! Our handlers inside someone else's rmcp server.

use std::sync::Arc;

use rmcp::{
    ErrorData, RoleServer,
    handler::server::{
        prompt::PromptContext,
        router::{
            prompt::{PromptRoute, PromptRouter},
            tool::{ToolRoute, ToolRouter},
        },
        tool::ToolCallContext,
    },
    service::RequestContext,
};

use super::{
    Server, connection::exchange, engine::Engine, identify, invoke::Input, placement::Placement,
};
use crate::{
    asking::Exchange,
    manifest::{Kind, SetupError},
    vocabulary::{Capability, Revision},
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
                    let input =
                        Input::new(call.arguments, call.input_responses, call.request_state);
                    let (engine, name, context) = (engine.clone(), call.name, call.request_context);
                    Box::pin(async move {
                        engine.call_tool_and_sign(&name, input, hosted_exchange(context)?).await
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
                    let input = Input::new(get.arguments, get.input_responses, get.request_state);
                    let (engine, name, context) = (engine.clone(), get.name, get.context);
                    Box::pin(async move {
                        engine.get_prompt(name, input, hosted_exchange(context)?).await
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
        let engine = Engine::new(self.clone(), Placement::Hosted)?;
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

/// rmcp's `client_capabilities()` lets `_meta` override a handshake, so the peer is read instead.
fn hosted_exchange(context: RequestContext<RoleServer>) -> Result<Exchange, ErrorData> {
    let info = context.peer.peer_info().filter(|it| it.protocol_version.has_initialize());
    let handshake =
        info.and_then(|info| identify::handshake_client(&serde_json::to_value(&*info).ok()?));
    Ok(exchange(identify::origin(handshake, &context.meta)?, context))
}
