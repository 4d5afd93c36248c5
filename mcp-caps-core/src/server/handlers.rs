//! The methods that run a handler: finding it, and reading what the request brings for it.

use std::sync::Arc;

use rmcp::model::{CallToolRequestParams, CallToolResponse};

use super::{
    Engine, Input,
    catalog::Entry,
    request::{Request, Served},
    results::resource_not_found,
};
use crate::{
    manifest::Kind,
    rmcp_bridge::{MountedTool, request_meta},
    schema::{Object, did_you_mean, excerpt},
    vocabulary::Revision,
    wire::{ErrorData, JsonObject, Params, not_served},
};

pub(super) fn call_tool(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, name) = (request.engine, request.params.members.text("name")?);
    let input = take_input(&mut request.params)?;
    match engine.mounted.named(&name) {
        Some(tool) => call_mounted(tool, name.into_owned(), input, request),
        None => engine.invoke(engine.find(Kind::Tool, &name)?, input, request.into_exchange()),
    }
}

pub(super) fn get_prompt(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, name) = (request.engine, request.params.members.text("name")?);
    let input = take_input(&mut request.params)?;
    engine.invoke(engine.find(Kind::Prompt, &name)?, input, request.into_exchange())
}

pub(super) fn read_resource(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, uri) = (request.engine, request.params.members.text("uri")?);
    let (entry, variables) = engine.find_resource(&uri, request.origin.revision())?;
    let input = take_input(&mut request.params)?;
    let input = Input { arguments: variables.into(), uri: uri.into_owned(), ..input };
    engine.invoke(entry, input, request.into_exchange())
}

fn take_input(params: &mut Params<'_>) -> Result<Input, ErrorData> {
    Ok(Input {
        arguments: params.arguments.take().unwrap_or_default(),
        answers: params.members.answers()?.unwrap_or_default(),
        state: params.members.optional("requestState")?,
        ..Input::default()
    })
}

fn call_mounted(
    tool: &MountedTool,
    name: String,
    input: Input,
    request: Request<'_>,
) -> Result<Served, ErrorData> {
    let (engine, revision) = (request.engine.clone(), request.origin.revision());
    let owner = &request.origin.sender.owner;
    let in_flight = (engine.calls.take(owner, 1)?, engine.hold(&input, owner)?);
    let mut params = CallToolRequestParams::new(name).with_arguments(input.arguments.into());
    params.input_responses = Some(input.answers).filter(|it| !it.is_empty());
    params.request_state = input.state;
    let asked = (&request.ticket.id, params, request_meta(&request.params.meta, revision)?);
    let (peers, exchange) = (request.connection.peers(), request.into_exchange());
    let calling = tool.call(engine.server.state.clone(), asked, (&exchange, peers), in_flight);
    Ok(Served::later(async move {
        Ok(match calling.await? {
            CallToolResponse::Complete(mut result) => {
                let own_meta = result.meta.take().map(|it| it.0);
                result.result_type = None;
                engine.completed(JsonObject::of(&result), own_meta, revision)
            }
            other => JsonObject::of(&rmcp::model::ServerResult::from(other)),
        })
    }))
}

impl Engine {
    pub(crate) fn find(&self, kind: Kind, name: &str) -> Result<&Arc<Entry>, ErrorData> {
        let is_enabled = |entry: &&Arc<Entry>| self.hub.is_enabled(entry.index);
        if let Some(entry) = self.catalog.named(kind, name).filter(is_enabled) {
            return Ok(entry);
        }
        self.require_kind(kind)?;
        let known = self.catalog.of_kind(kind).filter(is_enabled);
        let hint = did_you_mean(name, known.map(|it| it.handler.uri().unwrap_or(&it.name)));
        Err(ErrorData::invalid_params(format!("unknown {kind} `{}`{hint}", excerpt(name)), None))
    }

    /// The handler that serves `uri`, and the values of its variables.
    pub(super) fn find_resource(
        &self,
        uri: &str,
        revision: Revision,
    ) -> Result<(&Arc<Entry>, Object), ErrorData> {
        let served = self.catalog.serving(uri).filter(|it| self.hub.is_enabled(it.0.index));
        let Some((entry, variables)) = served else {
            self.require_kind(Kind::Resource)?;
            return Err(resource_not_found("Resource not found".into(), uri, revision));
        };
        variables.map(|it| (entry, it)).map_err(|problem| {
            let problem = format!("the URI of `{}` is not allowed: {problem}", entry.name);
            ErrorData::invalid_params(problem, None)
        })
    }

    pub(super) fn require_kind(&self, kind: Kind) -> Result<(), ErrorData> {
        let capability = format!("{kind}s");
        self.offers(&capability).ok_or_else(|| not_served(&capability))
    }

    pub(super) fn is_readable(&self, uri: &str) -> bool {
        self.catalog.serving(uri).is_some_and(|(_, variables)| variables.is_ok())
    }
}
