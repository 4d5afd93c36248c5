//! The methods that run a handler: finding it, and reading what the request brings for it.

use std::sync::Arc;

use super::{
    Engine, Input,
    entry::Entry,
    mounted,
    request::{Request, Served},
    results::resource_not_found,
};
use crate::{
    manifest::Kind,
    schema::{Object, did_you_mean, excerpt},
    telemetry::Arrival,
    vocabulary::Revision,
    wire::{ErrorData, not_served},
};

pub(super) fn call_tool(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, name) = (request.engine, request.params.members.text("name")?);
    let input = take_input(&mut request)?;
    if let Some(tool) = engine.mounted.named(&name) {
        if engine.wraps_calls() {
            request.keep_meta()?;
        }
        return mounted::call(tool, name.into_owned(), input, request);
    }
    if engine.families.is_empty() || engine.catalog.named(Kind::Tool, &name).is_some() {
        return invoke(engine.find(Kind::Tool, &name)?, input, request);
    }
    if let Some(tool) = engine.kept_run_time_tool(&name, &request.origin) {
        return invoke(&tool, input, request);
    }
    request.keep_meta()?;
    let (engine, name, exchange) = (engine.clone(), name.into_owned(), request.into_exchange());
    let waiting = engine.hold(&input, &exchange.origin)?;
    Ok(Served::later(async move {
        let tool = match engine.run_time_tool(&name, &exchange.origin).await? {
            Some(tool) => tool,
            None => engine.find(Kind::Tool, &name)?.clone(),
        };
        drop(waiting);
        engine.invoke(&tool, input, exchange)?.finish().await
    }))
}

pub(super) fn get_prompt(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, name) = (request.engine, request.params.members.text("name")?);
    let input = take_input(&mut request)?;
    invoke(engine.find(Kind::Prompt, &name)?, input, request)
}

pub(super) fn read_resource(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, uri) = (request.engine, request.params.members.text("uri")?);
    let (entry, variables) = engine.find_resource(&uri, request.origin.revision())?;
    let input = take_input(&mut request)?;
    invoke(entry, Input { arguments: variables.into(), uri: uri.into_owned(), ..input }, request)
}

pub(super) fn invoke(
    entry: &Arc<Entry>,
    input: Input,
    mut request: Request<'_>,
) -> Result<Served, ErrorData> {
    let engine = request.engine;
    if entry.reads_meta || engine.wraps_calls() || engine.stores_tasks_of(entry) {
        request.keep_meta()?;
    }
    engine.invoke(entry, input, request.into_exchange())
}

pub(super) fn take_input(request: &mut Request<'_>) -> Result<Input, ErrorData> {
    let params = &mut request.params;
    Ok(Input {
        arguments: params.arguments.take().unwrap_or_default(),
        answers: params.members.answers()?.unwrap_or_default(),
        state: params.members.optional("requestState")?,
        arrival: Arrival::of(Some(&request.ticket.id), &params.meta),
        ..Input::default()
    })
}

impl Engine {
    pub(crate) fn find(&self, kind: Kind, name: &str) -> Result<&Arc<Entry>, ErrorData> {
        let is_enabled = |entry: &&Arc<Entry>| self.hub.is_enabled(entry.index);
        if let Some(entry) = self.catalog.named(kind, name).filter(is_enabled) {
            return Ok(entry);
        }
        self.require_kind(kind)?;
        let may_be_hidden =
            |it: &&Arc<Entry>| self.server.hides_unusable && it.handler.needs_caller();
        let known = self.catalog.of_kind(kind).filter(|it| is_enabled(it) && !may_be_hidden(it));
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
