//! An rmcp `ToolRouter` mounted in our server. Its tools get rmcp's `Peer`, so nothing guards them.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use rmcp::{
    ErrorData, RoleServer,
    handler::server::{router::tool::ToolRouter, tool::ToolCallContext},
    model::{CallToolRequestParams, CallToolResponse, Tool},
    service::RequestContext,
};

use super::engine::Engine;
use crate::{
    handler::param::server,
    manifest::{HandlerRecord, Manifest, Scope, SetupError, State},
    schema::Object,
    vocabulary::Revision,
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
struct Mounted {
    /// Under its router's own name for it.
    tool: Tool,
    router: Arc<dyn Router>,
    scope: Arc<Scope>,
}

pub(super) struct UncheckedTools {
    by_name: BTreeMap<String, Mounted>,
    twin: Option<String>,
}

impl UncheckedTools {
    pub(super) fn of(manifest: &Manifest) -> Self {
        let mut tools = Self { by_name: BTreeMap::new(), twin: None };
        for scope in manifest.scopes().into_iter().map(Arc::new) {
            let Some(RouterSource(make)) =
                scope.manifest.unchecked.and_then(|it| it.downcast_ref())
            else {
                continue;
            };
            let router = make();
            for tool in router.tools() {
                let name = format!("{}{}", scope.prefix, tool.name);
                let mounted = Mounted { tool, router: router.clone(), scope: scope.clone() };
                if tools.by_name.insert(name.clone(), mounted).is_some() {
                    tools.twin = Some(name);
                }
            }
        }
        tools
    }

    pub(super) fn reject_twins(&self, is_taken: impl Fn(&str) -> bool) -> Result<(), SetupError> {
        match self.twin.as_ref().or_else(|| self.by_name.keys().find(|name| is_taken(name))) {
            Some(name) => Err(SetupError(format!(
                "two tools are named `{name}`, one of them in `rmcp_tools`"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn tool(&self, name: &str) -> Option<Tool> {
        self.by_name.get(name).map(|it| it.tool.clone())
    }

    pub(super) fn listed(&self, revision: Revision) -> impl Iterator<Item = Tool> {
        self.by_name.iter().map(move |(name, mounted)| {
            let mut tool = mounted.tool.clone();
            tool.name = name.clone().into();
            tool.output_schema.take_if(|it| {
                revision.has_handshake() && it.get("type").is_none_or(|it| it != "object")
            });
            tool
        })
    }

    pub(super) fn records(&self) -> impl Iterator<Item = HandlerRecord> {
        self.by_name.iter().map(|(name, Mounted { tool, .. })| {
            let mut record =
                HandlerRecord::unchecked_tool(name.clone(), Object::clone(&tool.input_schema));
            record.description = tool.description.as_deref().unwrap_or_default().into();
            record.output_schema = tool.output_schema.as_deref().cloned();
            record
        })
    }
}

impl Engine {
    pub(super) async fn call_unchecked(
        &self,
        mut params: CallToolRequestParams,
        revision: Revision,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _in_flight = self.calls.enter()?;
        let failure = ErrorData::internal_error(format!("`{}` failed", params.name), None);
        let Mounted { tool, router, scope } =
            self.unchecked.by_name.get(&*params.name).ok_or(failure.clone())?.clone();
        params.name = tool.name;
        let state = self.server.state.clone();
        let work = async move { router.run(scope.state(&*state), params, context).await };
        let mut response =
            self.placement.place(work, false, &self.room.detached).await.ok_or(failure)??;
        if let CallToolResponse::Complete(result) = &mut response {
            (result.result_type, result.meta) = self.envelope(result.meta.take(), revision);
        }
        Ok(response)
    }
}
