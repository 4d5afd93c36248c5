//! Completing an argument of a prompt or a template.

use std::sync::Arc;

use rmcp::model::{ArgumentInfo, CompletionContext, Reference};

use super::{
    Engine,
    entry::Entry,
    request::{Request, Served},
};
use crate::{
    handler::{Call, CallKind, Data, Error, Produced, Rest, Result, Typed},
    manifest::Kind,
    schema::{choices, did_you_mean, excerpt},
    telemetry::{Arrival, Observation},
    wire::{ErrorData, JsonObject, invalid_params, json_text, not_served},
};

/// The protocol's limit.
const MOST_VALUES: usize = 100;

pub(super) fn complete(mut request: Request<'_>) -> Result<Served, ErrorData> {
    request.keep_meta()?;
    let (engine, params) = (request.engine, &request.params.members);
    let reference = params.required("ref")?;
    engine.offers("completions").ok_or_else(|| not_served("completions"))?;
    let entry = match reference {
        Reference::Prompt(prompt) => engine.find(Kind::Prompt, &prompt.name)?,
        Reference::Resource(template) => engine.find(Kind::Resource, &template.uri)?,
        _ => return Err(invalid_params("only prompts and templates have completions")),
    };
    let ArgumentInfo { name, value: text, .. } = params.required("argument")?;
    let context = params.optional::<CompletionContext>("context")?;
    let typed = Typed { text, arguments: context.and_then(|it| it.arguments).unwrap_or_default() };
    let in_flight = engine.calls.take(&request.origin.sender.owner, 1)?;
    let subject = entry.subject(CallKind::Completion, entry.handler.uri(), &request.origin);
    let observation =
        Observation::begin(Arrival::of(Some(&request.ticket.id), &request.params.meta), subject);

    let (engine, entry, revision) = (engine.clone(), entry.clone(), request.origin.revision());
    let state = engine.new_call(&entry, request.origin, observation.clone());
    let mut call = Call::new(CallKind::Completion, &entry.name, Some(entry.handler), state);
    let arguments = typed.arguments.iter().chain([(&name, &typed.text)]);
    call.arguments = arguments.map(|(name, text)| (name.clone(), text.as_str().into())).collect();
    let (its_engine, its_entry) = (engine.clone(), entry.clone());
    let rest: Rest =
        Box::new(move |call| Box::pin(values(its_engine, its_entry, name, typed, call)));
    let running = engine.run_wrapped(call, (None, Some(in_flight)), rest);
    Ok(Served::later(async move {
        let values = running.await.and_then(|it| {
            Ok(serde_json::from_str::<Vec<String>>(&it.data.map_or("[]".into(), Data::into_json))?)
        });
        let result = values.map_err(|error| entry.reporter().rpc_error(&error, revision));
        observation.end(&result);
        Ok(engine.completed(completion(&result?), None, revision))
    }))
}

async fn values(
    engine: Arc<Engine>,
    entry: Arc<Entry>,
    name: String,
    typed: Typed,
    call: Call,
) -> Result<Produced> {
    entry.clearance.admit(call.caller(), &engine.hub.implications).map_err(Error::challenged)?;
    let Some((_, schema, _)) = entry.inputs.arguments().find(|it| it.0 == name) else {
        let hint = did_you_mean(&name, entry.inputs.arguments().map(|it| it.0));
        return Err(Error::invalid_arguments(format!(
            "`{}` has no argument `{}`{hint}",
            entry.name,
            excerpt(&name)
        )));
    };
    let values = match entry.shim.completers.iter().find(|it| it.0 == name) {
        Some((_, completer)) => {
            engine.run_hook(entry.clone(), *completer, typed, call).await?.items
        }
        None => {
            let (typed, mut values) = (typed.to_lowercase(), choices(schema));
            values.retain(|it| it.to_lowercase().starts_with(&typed));
            values
        }
    };
    Ok(Data::Json(json_text(&values)).into())
}

fn completion(values: &[String]) -> JsonObject {
    let completion = JsonObject::default()
        .with("values", &values[..values.len().min(MOST_VALUES)])
        .with("total", &values.len())
        .with("hasMore", &(values.len() > MOST_VALUES));
    JsonObject::default().with_object("completion", &completion)
}
