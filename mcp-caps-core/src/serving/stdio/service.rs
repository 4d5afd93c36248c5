//! rmcp's `Service` for a line transport. The busiest methods go straight to the engine: the
//! transport has already read their `_meta`, which rmcp's `ServerHandler` would parse again.

use std::sync::{Arc, Mutex, OnceLock};

use futures::{
    FutureExt, TryFutureExt,
    future::{BoxFuture, Either, ready},
};
use rmcp::{
    ErrorData, RoleServer, Service,
    model::{
        CallToolResponse, ClientNotification, ClientRequest, CustomResult, ElicitRequestParams,
        InputRequest, ServerConfig, ServerResult, TaskPayload,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::Value;

use crate::{
    Lock,
    asking::Exchange,
    handler::{Origin, json_text},
    serving::{connection::Connection, invoke::Input},
    vocabulary::Revision,
};

/// A result that is already JSON. rmcp has no such variant, so it travels beside an empty one.
pub(super) type Rendered = Arc<OnceLock<Arc<str>>>;

#[derive(Clone)]
pub(super) struct Direct {
    pub(super) origin: Origin,
    pub(super) input: Input,
    pub(super) rendered: Option<Rendered>,
}

pub(super) struct LineService {
    connection: Arc<Connection>,
    /// The first page of tools. On one connection it varies only with the revision and the switches.
    tool_list: Mutex<Option<(ListKey, Arc<str>)>>,
}

type ListKey = (Revision, u64);

impl LineService {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self { connection, tool_list: Mutex::default() }
    }

    fn first_page_of_tools(&self, origin: &Origin) -> Result<Arc<str>, ErrorData> {
        let engine = &self.connection.engine;
        let key = (origin.revision(), engine.hub.version());
        let mut cached = self.tool_list.locked();
        if let Some((_, json)) = cached.as_ref().filter(|it| it.0 == key) {
            return Ok(json.clone());
        }
        let json = json_text(&engine.list_tools(None, origin)?);
        Ok(cached.insert((key, json.into())).1.clone())
    }

    fn list_tools(
        &self,
        cursor: Option<String>,
        rendered: Option<Rendered>,
        origin: &Origin,
    ) -> Result<ServerResult, ErrorData> {
        match (cursor, rendered) {
            (None, Some(rendered)) => {
                drop(rendered.set(self.first_page_of_tools(origin)?));
                Ok(ServerResult::empty(()))
            }
            (cursor, _) => {
                self.connection.engine.list_tools(cursor.as_deref(), origin).map(Into::into)
            }
        }
    }
}

fn boxed<'a>(
    serving: impl Future<Output = Result<impl Into<ServerResult>, ErrorData>> + Send + 'a,
) -> BoxFuture<'a, Result<ServerResult, ErrorData>> {
    serving.map_ok(|result| without_elicitation_ids(result.into())).boxed()
}

impl Service<RoleServer> for LineService {
    fn handle_request(
        &self,
        request: ClientRequest,
        mut context: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ServerResult, ErrorData>> {
        // rmcp copies this future several times, so all but the busiest case is boxed.
        let Some(Direct { origin, input, rendered }) = context.extensions.remove() else {
            return Either::Right(boxed(self.connection.as_ref().handle_request(request, context)));
        };
        let engine = &self.connection.engine;
        let exchange = Exchange { origin, peer: context.peer, cancellation: context.ct };
        Either::Right(match request {
            ClientRequest::CallToolRequest(call) => {
                let calling = engine.call_tool(&call.params.name, input, exchange);
                return Either::Left(calling.map_ok(|response| match response {
                    CallToolResponse::Complete(result) => ServerResult::CallToolResult(result),
                    response => without_elicitation_ids(response.into()),
                }));
            }
            ClientRequest::GetPromptRequest(get) => {
                boxed(engine.get_prompt(get.params.name, input, exchange))
            }
            ClientRequest::ReadResourceRequest(read) => {
                boxed(engine.read_resource(read.params.uri, input, exchange))
            }
            ClientRequest::CompleteRequest(complete) => {
                let completing = engine.complete(complete.params, exchange.origin.revision());
                boxed(completing.map_ok(ServerResult::CompleteResult))
            }
            ClientRequest::ListToolsRequest(list) => {
                let cursor = list.params.and_then(|it| it.cursor);
                ready(self.list_tools(cursor, rendered, &exchange.origin)).boxed()
            }
            _ => unreachable!("the decoder marks no other method as direct"),
        })
    }

    async fn handle_notification(
        &self,
        notification: ClientNotification,
        context: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.connection.as_ref().handle_notification(notification, context).await
    }

    fn get_info(&self) -> ServerConfig {
        self.connection.as_ref().get_info()
    }
}

/// rmcp's type for a URL question always has an `elicitationId`, which 2026-07-28 has dropped.
fn without_elicitation_ids(result: ServerResult) -> ServerResult {
    let requests = match &result {
        ServerResult::InputRequiredResult(asks) => asks.input_requests.as_ref(),
        ServerResult::GetTaskResult(got) => match &got.task.payload {
            TaskPayload::InputRequired { input_requests } => Some(input_requests),
            _ => None,
        },
        _ => None,
    };
    let is_url = |request: &InputRequest| matches!(request, InputRequest::Elicitation(it) if matches!(it.params, ElicitRequestParams::UrlElicitationParams { .. }));
    if !requests.is_some_and(|it| it.values().any(is_url)) {
        return result;
    }
    // Through text, which spares each build a second serialiser for all of rmcp's results.
    let mut json: Value = serde_json::from_str(&json_text(&result)).expect("it was JSON");
    for (_, request) in
        json.get_mut("inputRequests").and_then(Value::as_object_mut).into_iter().flatten()
    {
        if let Some(Value::Object(params)) = request.get_mut("params") {
            params.shift_remove("elicitationId");
        }
    }
    CustomResult(json).into()
}
