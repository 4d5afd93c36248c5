//! A call of a mounted rmcp tool.

use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, CallToolResponse, ServerResult};

use super::{
    Engine, Input,
    reporter::Reporter,
    request::{Request, Served},
};
use crate::{
    handler::{Call, CallKind, CallState, Clearance, Error, Produced, Result, from_tool_result},
    rmcp_bridge::{MountedTool, request_meta},
    telemetry::Observation,
    vocabulary::Revision,
    wire::{ErrorData, JsonObject},
};

pub(super) fn call(
    tool: &MountedTool,
    name: String,
    mut input: Input,
    request: Request<'_>,
) -> Result<Served, ErrorData> {
    let (engine, revision, tool) =
        (request.engine.clone(), request.origin.revision(), tool.clone());
    let owner = &request.origin.sender.owner;
    let in_flight = (engine.calls.take(owner, 1)?, engine.hold(&input, &request.origin)?);
    let observation = Observation::begin(
        input.arrival,
        request.origin.subject(CallKind::Tool.method(), Some(&name), None, None),
    );
    let mut params = CallToolRequestParams::new(name.clone());
    params.input_responses = Some(input.answers).filter(|it| !it.is_empty());
    params.request_state = input.state.take();
    let (id, meta) = (request.ticket.id.clone(), request_meta(&request.params.meta, revision)?);
    let (peers, exchange) = (request.connection.peers().clone(), request.into_exchange());

    let state = CallState::new(
        exchange.origin.clone(),
        engine.hub.clone(),
        Clearance::default(),
        observation.clone(),
    );
    let mut call = Call::new(CallKind::Tool, &name, None, state.into());
    call.arguments = input.arguments.into();
    let (section, its_engine) = (tool.section.clone(), engine.clone());
    let running = engine.run_wrapped(
        call,
        (None, None),
        Box::new(move |call| {
            let (span, params) =
                (call.state().observation.span(), params.with_arguments(call.arguments));
            let calling = tool.call(
                its_engine.server.state.clone(),
                (&id, params, meta),
                (&exchange, &peers),
                (in_flight, span),
            );
            Box::pin(async move { its_engine.as_outcome(calling.await, revision) })
        }),
    );
    Ok(Served::later(async move {
        let reporter = Reporter { name: &name, section: &section };
        let result = match running.await {
            Ok(Produced { written: Some(result), .. }) => Ok(*result),
            Err(ref error) if let Some(result) = error.written() => {
                observation.end_as_tool_error();
                Ok(result.clone())
            }
            replaced => engine.tool_result((reporter, None), replaced, revision, &observation),
        };
        observation.end(&result);
        result
    }))
}

impl Engine {
    /// What layers see of a response. Unless they replace that, it goes out as rmcp made it.
    fn as_outcome(
        self: &Arc<Self>,
        response: Result<CallToolResponse, ErrorData>,
        revision: Revision,
    ) -> Result<Produced> {
        let mut result = match response.map_err(Error::of_protocol)? {
            CallToolResponse::Complete(result) => result,
            other => {
                let is_asking = matches!(other, CallToolResponse::InputRequired(_));
                let written = Some(JsonObject::of(&ServerResult::from(other)).into());
                return Ok(Produced { written, is_asking, ..Produced::default() });
            }
        };
        let own_meta = result.meta.take().map(|it| it.0);
        result.result_type = None;
        let written = self.completed(JsonObject::of(&result), own_meta, revision);
        match from_tool_result(result) {
            Ok(produced) => Ok(Produced { written: Some(written.into()), ..produced }),
            Err(error) => Err(error.with_written(written)),
        }
    }
}
