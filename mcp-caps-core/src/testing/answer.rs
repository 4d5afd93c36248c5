use std::{fmt, sync::Arc};

use serde_json::{Value, json};

/// A scripted answer. It waits for the next question of its kind, so one script serves clients that
/// are asked different things.
#[derive(Clone)]
pub struct Answer {
    /// The method that it answers, or `None` for any.
    pub(super) method: Option<&'static str>,
    pub(super) reply: Scripted,
    pub(super) meanwhile: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reply.fmt(f)
    }
}

#[derive(Debug, Clone)]
pub(super) enum Scripted {
    Result(Value),
    Error(String),
    Silence,
}

impl Answer {
    fn new(method: Option<&'static str>, reply: Scripted) -> Self {
        Self { method, reply, meanwhile: None }
    }

    fn to(method: &'static str, result: Value) -> Self {
        Self::new(Some(method), Scripted::Result(result))
    }

    /// Yes to `confirm`, or consent to `open`.
    pub fn yes() -> Self {
        Self::form(json!({ "confirm": true }))
    }

    /// The person declines a form, a confirmation or a URL.
    pub fn decline() -> Self {
        Self::to("elicitation/create", json!({ "action": "decline" }))
    }

    /// The person dismisses the question.
    pub fn cancel() -> Self {
        Self::to("elicitation/create", json!({ "action": "cancel" }))
    }

    /// A filled-in form.
    pub fn form(content: Value) -> Self {
        let mut result = json!({ "action": "accept" });
        result["content"] = content;
        Self::to("elicitation/create", result)
    }

    /// The pick for `choose`.
    pub fn choice(value: &str) -> Self {
        Self::form(json!({ "choice": value }))
    }

    /// The model's text.
    pub fn text(text: &str) -> Self {
        Self::sampled(&json!({ "type": "text", "text": text }), "endTurn")
    }

    /// The model calls a tool that it was offered.
    pub fn tool_use(name: &str, input: &Value) -> Self {
        Self::sampled(
            &json!([{ "type": "tool_use", "id": name, "name": name, "input": input }]),
            "toolUse",
        )
    }

    /// The client's roots, as URIs.
    pub fn roots(uris: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let roots: Vec<Value> =
            uris.into_iter().map(|uri| json!({ "uri": uri.as_ref() })).collect();
        Self::to("roots/list", json!({ "roots": roots }))
    }

    /// This exact result, for a question of any kind.
    pub fn raw(result: Value) -> Self {
        Self::new(None, Scripted::Result(result))
    }

    /// A JSON-RPC error, for a question of any kind. Only handshake revisions can carry one.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(None, Scripted::Error(message.into()))
    }

    /// No answer. On 2026-07-28 the call then gives the `input_required` result itself.
    pub fn silence() -> Self {
        Self::new(None, Scripted::Silence)
    }

    /// Runs `action` while the question is open, and then answers.
    #[must_use]
    pub fn after(self, action: impl Fn() + Send + Sync + 'static) -> Self {
        Self { meanwhile: Some(Arc::new(action)), ..self }
    }

    fn sampled(content: &Value, stop_reason: &str) -> Self {
        let result = json!({ "role": "assistant", "content": content, "model": "scripted", "stopReason": stop_reason });
        Self::to("sampling/createMessage", result)
    }
}
