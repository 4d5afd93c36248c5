//! Completing an argument of a prompt or a template.

use rmcp::model::{ArgumentInfo, CompletionContext, Reference};

use super::request::{Request, Served};
use crate::{
    handler::Typed,
    manifest::Kind,
    schema::{choices, did_you_mean, excerpt},
    wire::{ErrorData, JsonObject, invalid_params, not_served},
};

/// The protocol's limit.
const MOST_VALUES: usize = 100;

pub(super) fn complete(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, params) = (request.engine, &request.params.members);
    let reference = params.required("ref")?;
    engine.offers("completions").ok_or_else(|| not_served("completions"))?;
    let entry = match reference {
        Reference::Prompt(prompt) => engine.find(Kind::Prompt, &prompt.name)?,
        Reference::Resource(template) => engine.find(Kind::Resource, &template.uri)?,
        _ => return Err(invalid_params("only prompts and templates have completions")),
    };
    entry.clearance.admit(request.origin.caller(), &engine.hub.implications)?;
    let ArgumentInfo { name, value: text, .. } = params.required("argument")?;
    let Some((_, schema, _)) = entry.inputs.arguments().find(|it| it.0 == name) else {
        let hint = did_you_mean(&name, entry.inputs.arguments().map(|it| it.0));
        let problem = format!("`{}` has no argument `{}`{hint}", entry.name, excerpt(&name));
        return Err(ErrorData::invalid_params(problem, None));
    };
    let Some((_, completer)) = entry.shim.completers.iter().find(|it| it.0 == name) else {
        let (typed, mut values) = (text.to_lowercase(), choices(schema));
        values.retain(|it| it.to_lowercase().starts_with(&typed));
        return Ok(request.complete(completion(&values)));
    };
    let context = params.optional::<CompletionContext>("context")?;
    let typed = Typed { text, arguments: context.and_then(|it| it.arguments).unwrap_or_default() };
    let (engine, entry, origin) = (engine.clone(), entry.clone(), request.origin);
    Ok(Served::later(async move {
        let values = engine.run_hook(&entry, *completer, typed, &origin).await?;
        Ok(engine.completed(completion(&values), None, origin.revision()))
    }))
}

fn completion(values: &[String]) -> JsonObject {
    let completion = JsonObject::default()
        .with("values", &values[..values.len().min(MOST_VALUES)])
        .with("total", &values.len())
        .with("hasMore", &(values.len() > MOST_VALUES));
    JsonObject::default().with_object("completion", &completion)
}
