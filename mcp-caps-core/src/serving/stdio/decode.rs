//! From a line to rmcp's messages. The type is chosen by `method`: rmcp's untagged enums would try
//! each in turn.

use std::{borrow::Cow, sync::Arc};

use rmcp::{ErrorData, model::*};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::service::{Direct, Rendered};
use crate::{
    handler::{Answers, Client, Origin},
    schema::{Object, excerpt},
    serving::{connection::Connection, identify},
};

#[derive(Deserialize)]
pub(super) struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

pub(super) enum Decoded {
    Request(RequestId, Box<ClientJsonRpcMessage>, Option<Rendered>),
    Cancellation(RequestId),
    Other(Box<ClientJsonRpcMessage>),
    Refused(Option<RequestId>, ErrorData),
    Nothing,
}

impl Envelope<'_> {
    fn id(&self) -> Option<RequestId> {
        let id = self.id?.get();
        id.parse().map(RequestId::Number).or_else(|_| serde_json::from_str(id)).ok()
    }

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

/// The params of the three calls, and the `_meta` of any request.
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Params<'a> {
    name: Option<String>,
    uri: Option<String>,
    arguments: Option<Object>,
    input_responses: Option<Answers>,
    request_state: Option<String>,
    cursor: Option<String>,
    #[serde(rename = "_meta", borrow)]
    meta: Option<Meta<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(expecting = "an object")]
struct Meta<'a> {
    #[serde(rename = "progressToken")]
    progress_token: Option<ProgressToken>,
    #[serde(rename = "io.modelcontextprotocol/protocolVersion", borrow)]
    version: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities", borrow)]
    capabilities: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo", borrow)]
    info: Option<&'a RawValue>,
    #[serde(rename = "io.modelcontextprotocol/logLevel", default)]
    log_level: Value,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub(super) struct Decoder {
    connection: Arc<Connection>,
    /// The last stateless declaration, as its exact text, and what came of it. Clients repeat it.
    last_declared: Option<([String; 3], Arc<Client>)>,
}

fn raw(value: Option<&RawValue>) -> &str {
    value.map_or("null", RawValue::get)
}

fn parse<'a, T: Deserialize<'a>>(method: &str, json: &'a str) -> Result<T, ErrorData> {
    serde_json::from_str(json).map_err(|error| invalid_params(method, error))
}

fn invalid_params(method: &str, problem: impl ToString) -> ErrorData {
    ErrorData::invalid_params(
        format!("invalid params for {}: {}", excerpt(method), excerpt(&problem.to_string())),
        None,
    )
}

impl Decoder {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self { connection, last_declared: None }
    }

    pub(super) fn decode(&mut self, envelope: &Envelope<'_>) -> Decoded {
        let invalid = |why: &'static str| ErrorData::invalid_request(why, None);
        let Some(method) = envelope.method else { return answer(envelope) };
        let Ok(Text(method)) = serde_json::from_str(method.get()) else {
            return envelope.refuse(invalid("`method` must be a string"));
        };
        match envelope.id() {
            _ if raw(envelope.jsonrpc) != r#""2.0""# => {
                envelope.refuse(invalid(r#"`jsonrpc` must be "2.0""#))
            }
            Some(id) => match self.request(&method, raw(envelope.params)) {
                Ok((request, rendered)) => Decoded::Request(
                    id.clone(),
                    ClientJsonRpcMessage::request(request, id).into(),
                    rendered,
                ),
                Err(error) => Decoded::Refused(Some(id), error),
            },
            None if envelope.id.is_some() => {
                Decoded::Refused(None, invalid("`id` must be a string or an integer"))
            }
            None => self.notification(&method, raw(envelope.params)),
        }
    }

    fn request(
        &mut self,
        method: &str,
        text: &str,
    ) -> Result<(ClientRequest, Option<Rendered>), ErrorData> {
        let is_direct =
            matches!(method, "tools/call" | "prompts/get" | "resources/read" | "tools/list");
        if !is_direct {
            return Ok((self.through_rmcp(method, text)?, None));
        }
        let Params { name, uri, arguments, input_responses, request_state, cursor, meta } =
            parse::<Option<_>>(method, text)?.unwrap_or_default();
        let origin = self.origin(meta.unwrap_or_default())?;
        let missing = |field| invalid_params(method, format_args!("missing field `{field}`"));
        let mut rendered = None;
        let mut request: ClientRequest = match method {
            "tools/call" => {
                let mut params = CallToolRequestParams::new(name.ok_or_else(|| missing("name"))?);
                if self.connection.engine.unchecked.has(&params.name) {
                    return Ok((self.through_rmcp(method, text)?, None));
                }
                (params.arguments, params.input_responses, params.request_state) =
                    (arguments, input_responses, request_state);
                CallToolRequest::new(params).into()
            }
            "prompts/get" => {
                let mut params = GetPromptRequestParams::new(name.ok_or_else(|| missing("name"))?);
                (params.arguments, params.input_responses, params.request_state) =
                    (arguments, input_responses, request_state);
                GetPromptRequest::new(params).into()
            }
            "resources/read" => {
                let mut params = ReadResourceRequestParams::new(uri.ok_or_else(|| missing("uri"))?);
                (params.input_responses, params.request_state) = (input_responses, request_state);
                ReadResourceRequest::new(params).into()
            }
            _ => {
                rendered = Some(Rendered::default());
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor))
                    .into()
            }
        };
        request.extensions_mut().insert(Direct { origin, rendered: rendered.clone() });
        Ok((request, rendered))
    }

    /// A request that keeps its `_meta`, for rmcp to validate and to gate by era.
    fn through_rmcp(&mut self, method: &str, text: &str) -> Result<ClientRequest, ErrorData> {
        #[derive(Deserialize, Default)]
        #[serde(expecting = "an object")]
        struct OnlyMeta<'a> {
            #[serde(rename = "_meta", borrow)]
            meta: Option<Meta<'a>>,
        }
        let meta = parse::<Option<OnlyMeta<'_>>>(method, text)?
            .unwrap_or_default()
            .meta
            .unwrap_or_default();
        let mut params = parse::<Option<Value>>(method, text)?.unwrap_or(json!({}));
        let origin = match method {
            "initialize" => identify::handshake_client(&params)
                .map(|it| self.connection.shake_hands(it))
                .and(None),
            "ping" if meta.version.is_none() => None,
            _ => Some(self.origin(meta)?),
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
        if let Some(origin) = origin {
            request.extensions_mut().insert(origin);
        }
        Ok(request)
    }

    fn origin(&mut self, meta: Meta<'_>) -> Result<Origin, ErrorData> {
        let mut origin = match self.connection.handshake_client() {
            Some(client) => Origin::new(client.clone()),
            None => {
                let client =
                    self.stateless_client([meta.version, meta.capabilities, meta.info].map(raw))?;
                Origin { log_level: identify::log_level(&meta.log_level)?, ..Origin::new(client) }
            }
        };
        origin.progress_token = meta.progress_token;
        Ok(origin)
    }

    fn stateless_client(&mut self, declared: [&str; 3]) -> Result<Arc<Client>, ErrorData> {
        if let Some((_, client)) = self.last_declared.as_ref().filter(|it| it.0 == declared) {
            return Ok(client.clone());
        }
        let [version, capabilities, info] = declared.map(|it| parse::<Value>("_meta", it));
        let client = identify::stateless_client(&version?, capabilities?, info?)?;
        self.last_declared = Some((declared.map(Into::into), client.clone()));
        Ok(client)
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
