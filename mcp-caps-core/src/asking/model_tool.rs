//! Tools that a handler offers to the client's model.

use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::once;
use crate::{
    handler::{Error, Output, Produced, Result},
    schema::{Direction, Draft, Object, Shape, did_you_mean, hide_optional_nulls, listed, typed},
    vocabulary::Revision,
};

type Function<'call> =
    dyn Fn(Value) -> Result<BoxFuture<'call, Result<Produced>>> + Send + Sync + 'call;

/// A function that the client's model may call while it answers.
pub struct ModelTool<'call> {
    name: String,
    description: String,
    schema: Object,
    function: Box<Function<'call>>,
}

impl<'call> ModelTool<'call> {
    /// A tool whose arguments are the fields of `A`. They are checked like a handler's, and a
    /// failure goes back to the model with only the text that a client could see.
    pub fn new<A, F, T, M>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A) -> F + Send + Sync + 'call,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<T>> + Send + 'call,
        T: Output<M>,
    {
        let function = move |arguments: Value| -> Result<BoxFuture<'call, _>> {
            let running = function(typed::<A>(&arguments).map_err(Error::invalid_arguments)?);
            Ok(Box::pin(async move { running.await?.produce() }))
        };
        Self {
            name: name.into(),
            description: description.into(),
            schema: input_schema::<A>(),
            function: Box::new(function),
        }
    }

    pub(super) fn listing(&self) -> Result<Value> {
        if self.schema.get("type").is_none_or(|it| it != "object") {
            return Err(Error::msg(format!(
                "the arguments of the model's tool `{}` must be a struct",
                self.name
            )));
        }
        let schema = hide_optional_nulls(self.schema.clone());
        let schema = listed::with_plain_root(listed::for_hosts(&schema));
        Ok(json!({ "name": self.name, "description": self.description, "inputSchema": schema }))
    }

    async fn call(&self, mut arguments: Value) -> Result<Produced> {
        Shape::compile(&self.schema)?.mend(&mut arguments).map_err(Error::invalid_arguments)?;
        (self.function)(arguments)?.await
    }
}

pub(super) fn input_schema<T: JsonSchema>() -> Object {
    let mut draft = Draft::new(Direction::Input);
    let root = draft.generator.subschema_for::<T>();
    draft.finish(root)
}

/// The `tool_result` block for one `tool_use` block. Under Replay it is worked out only once.
pub(super) async fn answer(
    tools: &[ModelTool<'_>],
    usage: &Value,
    revision: Revision,
) -> Result<Value> {
    let name = usage["name"].as_str().unwrap_or_default();
    once(&format!("model tool {}", usage["id"]), async {
        let outcome = match tools.iter().find(|it| it.name == name) {
            Some(tool) => tool.call(usage.get("input").cloned().unwrap_or(json!({}))).await,
            None => {
                let hint = did_you_mean(name, tools.iter().map(|it| it.name.as_str()));
                Err(Error::msg(format!("there is no such tool{hint}")))
            }
        };
        let mut block = json!({ "type": "tool_result", "toolUseId": usage["id"] });
        block["content"] = match outcome {
            Ok(produced) => json!(
                produced.into_messages().map(|it| it.content.on(revision)).collect::<Vec<_>>()
            ),
            Err(error) => {
                tracing::debug!(tool = name, %error, "a tool of the model failed");
                block["isError"] = true.into();
                json!([{ "type": "text", "text": error.public_text(name, |_| false) }])
            }
        };
        Ok(block)
    })
    .await
}
