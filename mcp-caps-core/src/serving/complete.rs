//! Completing an argument of a prompt or a template.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{CompleteRequestParams, CompleteResult, Reference},
};

use super::{catalog::Entry, engine::Engine, lists::not_served};
use crate::{
    handler::{Hook, Typed},
    manifest::Kind,
    schema::{choices, did_you_mean, excerpt},
    vocabulary::Revision,
};

/// The protocol's limit.
const MOST_VALUES: usize = 100;

impl Engine {
    pub(super) async fn complete(
        &self,
        params: CompleteRequestParams,
        revision: Revision,
    ) -> Result<CompleteResult, ErrorData> {
        // 2024-11-05 has the method, but no flag for it.
        if self.advertised(revision.max(Revision::V2025_03_26)).completions.is_none() {
            return Err(not_served("completions"));
        }
        let entry = match &params.r#ref {
            Reference::Prompt(prompt) => self.find(Kind::Prompt, &prompt.name)?,
            Reference::Resource(template) => self.find(Kind::Resource, &template.uri)?,
            _ => {
                return Err(ErrorData::invalid_params(
                    "only prompts and templates have completions",
                    None,
                ));
            }
        };
        let (name, text) = (params.argument.name, params.argument.value);
        let Some((_, schema, _)) = entry.inputs.arguments().find(|it| it.0 == name) else {
            let hint = did_you_mean(&name, entry.inputs.arguments().map(|it| it.0));
            return Err(ErrorData::invalid_params(
                format!("`{}` has no argument `{}`{hint}", entry.name, excerpt(&name)),
                None,
            ));
        };
        let mut values = match entry.shim.completers.iter().find(|it| it.0 == name) {
            Some((_, completer)) => {
                let arguments = params.context.and_then(|it| it.arguments).unwrap_or_default();
                self.run_hook(entry, *completer, Typed { text, arguments }, revision).await?
            }
            None => {
                let typed = text.to_lowercase();
                choices(schema)
                    .into_iter()
                    .filter(|it| it.to_lowercase().starts_with(&typed))
                    .collect()
            }
        };
        let mut result = CompleteResult::default();
        result.completion.total = values.len().try_into().ok();
        result.completion.has_more = Some(values.len() > MOST_VALUES);
        values.truncate(MOST_VALUES);
        result.completion.values = values;
        (result.result_type, result.meta) = self.envelope(None, revision);
        Ok(result)
    }

    pub(super) async fn run_hook<T: Send + 'static>(
        &self,
        entry: &Entry,
        hook: Hook<T>,
        typed: Typed,
        revision: Revision,
    ) -> Result<Vec<T>, ErrorData> {
        let _in_flight = self.calls.enter()?;
        let (state, scope) = (Arc::clone(&self.server.state), entry.scope.clone());
        let work = async move { hook(scope.state(&*state), &typed).await };
        let items = self.placement.place(work, true, &self.room.detached).await;
        items.ok_or_else(|| entry.panicked())?.map_err(|error| entry.rpc_error(&error, revision))
    }
}
