//! Reading a message as far as dispatch needs. The busiest requests are read here in full, in one
//! pass: rmcp's untagged enums would try each type in turn.

use std::{
    borrow::Cow,
    sync::{Arc, Mutex},
};

use rmcp::{
    ErrorData,
    model::{
        CancelledNotification, CancelledNotificationParam, ClientJsonRpcMessage, JsonRpcMessage,
        ProgressToken, RequestId, ServerJsonRpcMessage,
    },
};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};

use super::{identify, invoke::Input};
use crate::{
    Lock,
    handler::{Answers, Client, Origin},
    schema::{Arguments, excerpt},
};

/// A message whose members are still text, but for params of the type `P`.
#[derive(Deserialize)]
pub(super) struct Envelope<'a, P = &'a RawValue> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    pub(super) id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) method: Option<&'a RawValue>,
    pub(super) params: Option<P>,
    #[serde(borrow)]
    pub(super) result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) error: Option<&'a RawValue>,
}

fn even_null<'a, D: Deserializer<'a>>(member: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(member).map(Some)
}

/// On one of these, a null `id` counts as none.
pub(super) fn is_notification(method: &str) -> bool {
    method.starts_with("notifications/")
}

impl<P> Envelope<'_, P> {
    pub(super) fn id(&self) -> Option<RequestId> {
        let id = self.id?.get();
        id.parse().map(RequestId::Number).or_else(|_| serde_json::from_str(id)).ok()
    }

    pub(super) fn is_json_rpc(&self) -> bool {
        raw(self.jsonrpc) == r#""2.0""#
    }
}

/// The requests that skip rmcp's parsing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Busy {
    CallTool,
    GetPrompt,
    ReadResource,
    ListTools,
}

impl Busy {
    pub(super) fn named(method: &str) -> Option<Self> {
        let all = [Self::CallTool, Self::GetPrompt, Self::ReadResource, Self::ListTools];
        all.into_iter().find(|it| it.method() == method)
    }

    pub(super) fn method(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::GetPrompt => "prompts/get",
            Self::ReadResource => "resources/read",
            Self::ListTools => "tools/list",
        }
    }

    /// `None` for any other message, and for one that has a fault to be reported.
    pub(super) fn read(message: &str) -> Option<(Self, RequestId, Params<'_>)> {
        let envelope: Envelope<'_, Params<'_>> = serde_json::from_str(message).ok()?;
        let busy = Self::named(envelope.method?.get().trim_matches('"'))?;
        let id = envelope.id().filter(|_| envelope.is_json_rpc())?;
        Some((busy, id, envelope.params.unwrap_or_default()))
    }
}

/// The params of any [`Busy`] request.
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub(super) struct Params<'a> {
    pub(super) name: Option<String>,
    pub(super) uri: Option<String>,
    pub(super) cursor: Option<String>,
    arguments: Option<Arguments>,
    input_responses: Option<Answers>,
    request_state: Option<String>,
    #[serde(rename = "_meta", borrow)]
    pub(super) meta: Option<Meta<'a>>,
}

impl Params<'_> {
    pub(super) fn take_input(&mut self) -> Input {
        Input::new(self.arguments.take(), self.input_responses.take(), self.request_state.take())
    }
}

#[derive(Deserialize, Default)]
#[serde(expecting = "an object")]
pub(super) struct Meta<'a> {
    #[serde(rename = "progressToken")]
    progress_token: Option<ProgressToken>,
    #[serde(rename = "io.modelcontextprotocol/protocolVersion", borrow)]
    pub(super) version: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities", borrow)]
    capabilities: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo", borrow)]
    info: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/logLevel", borrow)]
    log_level: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

/// The last stateless declaration, as its exact text, and what came of it. Clients repeat it.
///
/// Callers can share a stateless `Client`, since only a handshake lets one remember anything.
#[derive(Default)]
pub(super) struct LastDeclared(Mutex<Option<([String; 3], Arc<Client>)>>);

impl LastDeclared {
    pub(super) fn origin(
        &self,
        handshake: Option<&Arc<Client>>,
        meta: Option<Meta<'_>>,
    ) -> Result<Origin, ErrorData> {
        let meta = meta.unwrap_or_default();
        identify::origin_of(handshake.cloned(), meta.progress_token, || {
            let client = self.client([meta.version, meta.capabilities, meta.info].map(raw))?;
            let level = meta.log_level.map_or(Ok(Value::Null), |it| parse("_meta", it.get()))?;
            Ok((client, identify::log_level(&level)?))
        })
    }

    fn client(&self, declared: [&str; 3]) -> Result<Arc<Client>, ErrorData> {
        if let Some((_, client)) = self.0.locked().as_ref().filter(|it| it.0 == declared) {
            return Ok(client.clone());
        }
        let [version, capabilities, info] = declared.map(|it| parse::<Value>("_meta", it));
        let client = identify::stateless_client(&version?, capabilities?, info?)?;
        *self.0.locked() = Some((declared.map(Into::into), client.clone()));
        Ok(client)
    }
}

/// The request that `message` answers.
pub(super) fn answered_id(message: &ServerJsonRpcMessage) -> Option<&RequestId> {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    }
}

pub(super) fn cancellation(id: RequestId) -> ClientJsonRpcMessage {
    let params = CancelledNotificationParam::new(Some(id), None);
    ClientJsonRpcMessage::notification(CancelledNotification::new(params).into())
}

pub(super) fn still_in_flight() -> ErrorData {
    ErrorData::invalid_request("a request with this id is still in flight", None)
}

pub(super) fn raw(value: Option<&RawValue>) -> &str {
    value.map_or("null", RawValue::get)
}

pub(super) fn parse<'a, T: Deserialize<'a>>(method: &str, json: &'a str) -> Result<T, ErrorData> {
    serde_json::from_str(json).map_err(|error| invalid_params(method, error))
}

pub(super) fn invalid_params(method: &str, problem: impl ToString) -> ErrorData {
    ErrorData::invalid_params(
        format!("invalid params for {}: {}", excerpt(method), excerpt(&problem.to_string())),
        None,
    )
}
