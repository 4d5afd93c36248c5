//! An rmcp `ToolRouter` mounted in our server. Its tools get rmcp's `Peer`, so nothing guards them.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use rmcp::{
    RoleServer,
    handler::server::{router::tool::ToolRouter, tool::ToolCallContext},
    model::{
        CallToolRequestParams, CallToolResponse, RequestId, RequestMetaObject, ServerResult, Tool,
    },
    service::RequestContext,
};
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

use super::Peers;
use crate::{
    asking::drivers::Exchange,
    handler::param::server,
    manifest::{HandlerRecord, Manifest, Section, SetupError, State},
    quota::Share,
    scheduler::{self, Blocking},
    schema::Object,
    vocabulary::Revision,
    wire::{ErrorData, Id},
};

#[doc(hidden)]
pub struct RouterSource(pub fn() -> Arc<dyn Router>);

#[doc(hidden)]
pub fn erase_router<S: Send + Sync + 'static>(router: ToolRouter<S>) -> Arc<dyn Router> {
    Arc::new(router)
}

#[doc(hidden)]
pub trait Router: Send + Sync {
    fn tools(&self) -> Vec<Tool>;

    fn run<'a>(
        &'a self,
        state: &'a State,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> BoxFuture<'a, Result<CallToolResponse, ErrorData>>;
}

impl<S: Send + Sync + 'static> Router for ToolRouter<S> {
    fn tools(&self) -> Vec<Tool> {
        self.list_all()
    }

    fn run<'a>(
        &'a self,
        state: &'a State,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> BoxFuture<'a, Result<CallToolResponse, ErrorData>> {
        Box::pin(self.call(ToolCallContext::new(server(state), params, context)))
    }
}

#[derive(Clone)]
pub(crate) struct MountedTool {
    /// Under its router's own name for it.
    tool: Tool,
    router: Arc<dyn Router>,
    pub(crate) section: Arc<Section>,
}

pub(crate) struct MountedTools {
    by_name: BTreeMap<String, MountedTool>,
    twin: Option<String>,
}

impl MountedTools {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        let mut tools = Self { by_name: BTreeMap::new(), twin: None };
        for section in manifest.sections().into_iter().map(Arc::new) {
            let Some(RouterSource(make)) =
                section.manifest.rmcp_tools.and_then(|it| it.downcast_ref())
            else {
                continue;
            };
            let router = make();
            for tool in router.tools() {
                let name = format!("{}{}", section.prefix, tool.name);
                let mounted =
                    MountedTool { tool, router: router.clone(), section: section.clone() };
                if tools.by_name.insert(name.clone(), mounted).is_some() {
                    tools.twin = Some(name);
                }
            }
        }
        tools
    }

    pub(crate) fn reject_twins(&self, is_taken: impl Fn(&str) -> bool) -> Result<(), SetupError> {
        match self.twin.as_ref().or_else(|| self.by_name.keys().find(|name| is_taken(name))) {
            Some(name) => Err(SetupError(format!(
                "two tools are named `{name}`, one of them in `rmcp_tools`"
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn named(&self, name: &str) -> Option<&MountedTool> {
        self.by_name.get(name)
    }

    #[cfg(feature = "http")]
    pub(crate) fn input_schemas(&self) -> impl Iterator<Item = (&str, &Object)> {
        self.by_name.iter().map(|(name, it)| (name.as_str(), &*it.tool.input_schema))
    }

    pub(crate) fn listed(&self, revision: Revision) -> impl Iterator<Item = Tool> {
        self.by_name.iter().map(move |(name, mounted)| {
            let mut tool = mounted.tool.clone();
            tool.name = name.clone().into();
            tool.output_schema.take_if(|it| {
                revision.has_handshake() && it.get("type").is_none_or(|it| it != "object")
            });
            tool
        })
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = HandlerRecord> {
        self.by_name.iter().map(|(name, MountedTool { tool, .. })| {
            let mut record =
                HandlerRecord::rmcp_tool(name.clone(), Object::clone(&tool.input_schema));
            record.description = tool.description.as_deref().unwrap_or_default().into();
            record.output_schema = tool.output_schema.as_deref().cloned();
            record
        })
    }
}

impl MountedTool {
    /// Runs the tool as rmcp would: a cancellation fires its token, and leaves it to end itself.
    pub(crate) fn call(
        &self,
        state: Arc<State>,
        (id, mut params, meta): (&Id, CallToolRequestParams, RequestMetaObject),
        (exchange, peers): (&Exchange, &Arc<Peers>),
        (in_flight, span): ((Share, Option<Share>), Span),
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + use<> {
        let (peer, loan) = peers.lend(exchange);
        let id = match id {
            Id::Number(number) => RequestId::Number(*number),
            Id::Text(text) => RequestId::String(text.as_str().into()),
        };
        let mut context = RequestContext::new(id, peer);
        context.meta = meta;
        #[cfg(feature = "http")]
        if let Some(parts) = &exchange.origin.sender.http {
            context.extensions.insert(http::request::Parts::clone(parts));
        }
        let cancel = context.ct.clone().drop_guard();
        let failure = ErrorData::internal_error(format!("`{}` failed", params.name), None);
        let Self { tool, router, section } = self.clone();
        params.name = tool.name;
        let (respond, response) = oneshot::channel();
        scheduler::start(Blocking::Unlikely, async move {
            let running = async { router.run(section.state(&*state), params, context).await };
            let response = scheduler::catching(running.instrument(span)).await;
            drop((loan, in_flight));
            drop(respond.send(response));
        });
        let revision = exchange.origin.revision();
        async move {
            let _cancel = cancel;
            on_revision(response.await.ok().flatten().ok_or(failure)??, revision)
        }
    }
}

fn on_revision(
    response: CallToolResponse,
    revision: Revision,
) -> Result<CallToolResponse, ErrorData> {
    if !revision.has_handshake() {
        return Ok(response);
    }
    let mut result = ServerResult::from(response);
    result.strip_non_object_output_for_legacy_peer();
    match result {
        ServerResult::CallToolResult(result) => Ok(result.into()),
        _ => Err(ErrorData::invalid_request(
            format!(
                "the tool asked for input or began a task, which revision {revision} cannot carry"
            ),
            None,
        )),
    }
}
