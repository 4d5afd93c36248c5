//! The methods and notifications of the author's own extensions.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Connection, Engine, Input,
    entry::Entry,
    handlers, identify,
    request::{Request, Served},
    subscribers::Mute,
};
use crate::{
    asking::drivers::Exchange,
    handler::{Data, Origin, Produced, Result, Sender},
    schema::{Arguments, Object},
    vocabulary::Revision,
    wire::{ErrorData, JsonObject, Params, meta},
};

pub(super) fn serve(entry: &Arc<Entry>, mut request: Request<'_>) -> Result<Served, ErrorData> {
    let arguments = arguments_in(&mut request.params)?;
    let input = Input { arguments, ..handlers::take_input(&mut request)? };
    handlers::invoke(entry, input, request)
}

/// The params are the arguments, apart from those that the protocol adds to any request.
fn arguments_in(params: &mut Params<'_>) -> Result<Arguments, ErrorData> {
    let mut arguments = params.members.to_object()?;
    arguments.retain(|name, _| name != "inputResponses" && name != "requestState");
    arguments
        .extend(params.arguments.take().map(|it| ("arguments".into(), Object::from(it).into())));
    Ok(arguments.into())
}

impl Connection {
    /// Nobody can be told that it failed, so that goes to the log.
    pub(super) fn take_notification(
        &self,
        entry: &Arc<Entry>,
        mut params: Params<'_>,
        sender: Sender,
    ) {
        let starting = || {
            let origin = match self.handshake_client() {
                None if !params.meta.has(meta::VERSION) => Origin::undeclared(),
                client => identify::origin(client, &params.meta)?,
            };
            let origin = Origin { sender, meta: Some(params.meta.to_object()?.into()), ..origin };
            let input = Input { arguments: arguments_in(&mut params)?, ..Input::default() };
            self.engine.invoke(
                entry,
                input,
                Exchange { origin, outbound: Arc::new(Mute("a notification cannot ask")) },
            )
        };
        let (served, method) =
            (std::panic::catch_unwind(std::panic::AssertUnwindSafe(starting)), entry.handler.name);
        let Ok(served) = served else { return };
        crate::spawn(self.engine.shutdown.work.track_future(async move {
            if let Err(error) = async { served?.finish().await }.await {
                tracing::warn!(method, reason = %error.message, "a notification was refused, or failed");
            }
        }));
    }
}

impl Engine {
    /// A result is an object, so any other value is its member `result`.
    pub(super) fn method_result(
        &self,
        entry: &Entry,
        outcome: Result<Produced>,
        revision: Revision,
    ) -> Result<JsonObject, ErrorData> {
        let mut produced = outcome.map_err(|it| entry.reporter().rpc_error(&it, revision))?;
        let value =
            produced.data.take().map(Data::into_json).and_then(|it| serde_json::from_str(&it).ok());
        let mut result = match value.or(produced.structured.take().map(|it| *it)) {
            None | Some(Value::Null) => Object::new(),
            Some(Value::Object(members))
                if !members.contains_key("resultType") && !members.contains_key("_meta") =>
            {
                members
            }
            Some(other) => Object::from_iter([("result".into(), other)]),
        };
        let own_meta = produced.meta.take().map(|it| *it);
        let content: Vec<_> = produced.into_messages().map(|it| it.content.on(revision)).collect();
        if !content.is_empty() {
            result.entry("content").or_insert(json!(content));
        }
        Ok(self.completed(JsonObject::of(&result), own_meta, revision))
    }
}
