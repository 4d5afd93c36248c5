//! From a line to rmcp's messages. The type is chosen by `method`: rmcp's untagged enums would try
//! each in turn.

use std::sync::Arc;

use rmcp::{ErrorData, model::*};
use serde::Deserialize;
use serde_json::{Value, json};

use super::service::{Direct, Rendered};
use crate::serving::{
    connection::Connection,
    envelope::{
        Busy, Envelope, LastDeclared, Meta, Params, Text, invalid_params, is_notification, parse,
        raw,
    },
    identify,
    invoke::Input,
};

pub(super) enum Decoded {
    Request(RequestId, Box<ClientJsonRpcMessage>, Option<Rendered>),
    Cancellation(RequestId),
    Other(Box<ClientJsonRpcMessage>),
    Refused(Option<RequestId>, ErrorData),
    Nothing,
}

impl Decoded {
    fn request(id: &RequestId, request: ClientRequest, rendered: Option<Rendered>) -> Self {
        Self::Request(
            id.clone(),
            ClientJsonRpcMessage::request(request, id.clone()).into(),
            rendered,
        )
    }
}

impl Envelope<'_> {
    /// The fate of a message that is not served: a request is refused, and an answer fails its question.
    pub(super) fn refuse(&self, error: ErrorData) -> Decoded {
        match (self.id(), self.method) {
            (Some(id), None) => Decoded::Other(ClientJsonRpcMessage::error(error, Some(id)).into()),
            (Some(id), Some(_)) => Decoded::Refused(Some(id), error),
            (None, _) => {
                tracing::warn!(reason = %error.message, "skipped a message");
                Decoded::Nothing
            }
        }
    }
}

pub(super) struct Decoder {
    connection: Arc<Connection>,
    last_declared: LastDeclared,
}

impl Decoder {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self { connection, last_declared: LastDeclared::default() }
    }

    pub(super) fn decode_line(&self, line: &str) -> serde_json::Result<Decoded> {
        match Busy::read(line) {
            Some((busy, id, params)) if !self.is_unchecked(busy, &params) => Ok(self
                .direct(busy, &id, params)
                .unwrap_or_else(|it| Decoded::Refused(Some(id), it))),
            _ => match serde_json::from_str(line) {
                Ok(envelope) => Ok(self.decode(&envelope)),
                Err(error) => refuse_repeated_member(line, &error).ok_or(error),
            },
        }
    }

    pub(super) fn decode(&self, envelope: &Envelope<'_>) -> Decoded {
        let invalid = |why: &'static str| ErrorData::invalid_request(why, None);
        let Some(method) = envelope.method else { return answer(envelope) };
        let Ok(Text(method)) = serde_json::from_str(method.get()) else {
            return envelope.refuse(invalid("`method` must be a string"));
        };
        let has_id =
            || envelope.id.is_some_and(|it| it.get() != "null" || !is_notification(&method));
        match envelope.id() {
            _ if !envelope.is_json_rpc() => envelope.refuse(invalid(r#"`jsonrpc` must be "2.0""#)),
            Some(id) => self
                .request(&method, &id, raw(envelope.params))
                .unwrap_or_else(|error| Decoded::Refused(Some(id), error)),
            None if has_id() => {
                Decoded::Refused(None, invalid("`id` must be a string or an integer"))
            }
            None => self.notification(&method, raw(envelope.params)),
        }
    }

    fn request(&self, method: &str, id: &RequestId, text: &str) -> Result<Decoded, ErrorData> {
        if let Some(busy) = Busy::named(method) {
            let params = parse::<Option<_>>(method, text)?.unwrap_or_default();
            if !self.is_unchecked(busy, &params) {
                return self.direct(busy, id, params);
            }
        }
        Ok(Decoded::request(id, self.through_rmcp(method, text)?, None))
    }

    fn is_unchecked(&self, busy: Busy, params: &Params<'_>) -> bool {
        let unchecked = &self.connection.engine.unchecked;
        busy == Busy::CallTool && params.name.as_ref().is_some_and(|it| unchecked.has(it))
    }

    /// A request that carries only its target. The rest travels beside it, ready for the engine.
    fn direct(
        &self,
        busy: Busy,
        id: &RequestId,
        mut params: Params<'_>,
    ) -> Result<Decoded, ErrorData> {
        let input = params.take_input();
        let Params { name, uri, cursor, meta, .. } = params;
        let origin = self.last_declared.origin(self.connection.handshake_client(), meta)?;
        let missing =
            |field| invalid_params(busy.method(), format_args!("missing field `{field}`"));
        let name = || name.ok_or_else(|| missing("name"));
        let mut request: ClientRequest = match busy {
            Busy::CallTool => CallToolRequest::new(CallToolRequestParams::new(name()?)).into(),
            Busy::GetPrompt => GetPromptRequest::new(GetPromptRequestParams::new(name()?)).into(),
            Busy::ReadResource => {
                let uri = uri.ok_or_else(|| missing("uri"))?;
                ReadResourceRequest::new(ReadResourceRequestParams::new(uri)).into()
            }
            Busy::ListTools => {
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor))
                    .into()
            }
        };
        let rendered = (busy == Busy::ListTools).then(Rendered::default);
        request.extensions_mut().insert(Direct { origin, input, rendered: rendered.clone() });
        Ok(Decoded::request(id, request, rendered))
    }

    /// A request that keeps its `_meta`, for rmcp to validate and to gate by era.
    fn through_rmcp(&self, method: &str, text: &str) -> Result<ClientRequest, ErrorData> {
        #[derive(Deserialize, Default)]
        #[serde(expecting = "an object")]
        struct OnlyMeta<'a> {
            #[serde(rename = "_meta", borrow)]
            meta: Option<Meta<'a>>,
        }
        let meta = parse::<Option<OnlyMeta<'_>>>(method, text)?.unwrap_or_default().meta;
        let mut params = parse::<Option<Value>>(method, text)?.unwrap_or(json!({}));
        let origin = match method {
            "initialize" => identify::handshake_client(&params)
                .map(|it| self.connection.shake_hands(it))
                .and(None),
            "ping" if meta.as_ref().is_none_or(|it| it.version.is_none()) => None,
            _ => Some(self.last_declared.origin(self.connection.handshake_client(), meta)?),
        };
        identify::tidy(method, &mut params, self.connection.handshake_client().is_some());
        let mut message = json!({ "method": method });
        message["params"] = params;
        let typed = match method {
            "completion/complete" => CompleteRequest::deserialize(&message).map(Into::into),
            "tasks/get" => GetTaskRequest::deserialize(&message).map(Into::into),
            "tools/call" => CallToolRequest::deserialize(&message).map(Into::into),
            _ => ClientRequest::deserialize(&message),
        };
        let mut request: ClientRequest = typed.map_err(|error| invalid_params(method, error))?;
        match origin {
            Some(origin) if matches!(request, ClientRequest::CompleteRequest(_)) => {
                request.extensions_mut().insert(Direct {
                    origin,
                    input: Input::default(),
                    rendered: None,
                });
            }
            Some(origin) => drop(request.extensions_mut().insert(origin)),
            None => {}
        }
        Ok(request)
    }

    fn notification(&self, method: &str, params: &str) -> Decoded {
        match method {
            "notifications/initialized" => Decoded::Other(
                ClientJsonRpcMessage::notification(InitializedNotification::default().into())
                    .into(),
            ),
            "notifications/cancelled" => {
                let params = serde_json::from_str::<Value>(params).unwrap_or_default();
                RequestId::deserialize(&params["requestId"])
                    .map_or(Decoded::Nothing, Decoded::Cancellation)
            }
            // Acted on here, so that a call which follows it cannot overtake it.
            "notifications/roots/list_changed" => {
                self.connection.handshake_client().inspect(|client| client.forget_roots());
                Decoded::Nothing
            }
            _ => Decoded::Nothing,
        }
    }
}

/// An object fails as an envelope only if it gives a member twice. Its sender awaits a reply.
fn refuse_repeated_member(line: &str, error: &serde_json::Error) -> Option<Decoded> {
    let once_each = serde_json::from_str::<Value>(line).ok()?.to_string();
    let envelope: Envelope<'_> = serde_json::from_str(&once_each).ok()?;
    Some(envelope.refuse(ErrorData::invalid_request(error.to_string(), None)))
}

/// The client's answer to a question. It stays raw JSON: the question knows what to expect.
fn answer(envelope: &Envelope<'_>) -> Decoded {
    let unreadable = |error: serde_json::Error| ErrorData::parse_error(error.to_string(), None);
    let answer = match envelope.error {
        Some(error) => Err(serde_json::from_str(error.get()).unwrap_or_else(unreadable)),
        None => serde_json::from_str(raw(envelope.result)).map_err(unreadable),
    };
    match (answer, envelope.id()) {
        (Ok(result), Some(id)) => {
            Decoded::Other(ClientJsonRpcMessage::response(CustomResult(result).into(), id).into())
        }
        (Ok(_), None) => {
            envelope.refuse(ErrorData::invalid_request("it has neither a method nor an id", None))
        }
        (Err(error), _) => envelope.refuse(error),
    }
}
