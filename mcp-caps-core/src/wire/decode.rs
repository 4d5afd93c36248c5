//! From bytes to messages. Every transport decodes here, so none can read a message differently.

use std::borrow::Cow;

use rmcp::ErrorData;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{
    errors::invalid_params,
    id::Id,
    params::{Members, Params, Text},
    scan::Scan,
};
use crate::Limits;

const MOST_IN_BATCH: usize = 1000;

/// One line of stdio, or one body of HTTP.
pub(crate) enum Frame<'a> {
    One(Message<'a>),
    Batch(Vec<Message<'a>>),
}

pub(crate) enum Message<'a> {
    Request(Request<'a>),
    Notification(Cow<'a, str>, Params<'a>),
    /// The client's answer to a question. A malformed one is an error, which fails the question.
    Answer(Id, Result<&'a RawValue, ErrorData>),
    /// A request that cannot be served, and is told so.
    Invalid(Option<Id>, ErrorData),
    /// Nothing that a JSON-RPC reply could be addressed to.
    Unanswerable(ErrorData),
}

pub(crate) struct Request<'a> {
    pub(crate) id: Id,
    pub(crate) method: Cow<'a, str>,
    pub(crate) params: Params<'a>,
}

pub(crate) fn decode<'a>(bytes: &'a [u8], limits: &Limits) -> Frame<'a> {
    if let Some((scan, error)) = Scan::if_past_limits(bytes, limits) {
        return Frame::One(refuse(&scan, error));
    }
    match str::from_utf8(bytes).map(|it| it.trim_start_matches('\u{feff}').trim_ascii()) {
        Ok(text) if text.starts_with('[') => batch(text),
        Ok(text) => Frame::One(message(text)),
        Err(error) => Frame::One(not_json(error)),
    }
}

/// The fate of a message that was only scanned, because it is larger than the limit.
pub(crate) fn refuse_too_large(scan: &Scan, limits: &Limits) -> Frame<'static> {
    let problem = format!("the message is larger than the limit of {} bytes", limits.message_bytes);
    Frame::One(refuse(scan, invalid(problem)))
}

#[cfg(feature = "http")]
impl Frame<'_> {
    pub(crate) fn messages(&self) -> &[Message<'_>] {
        match self {
            Self::One(message) => std::slice::from_ref(message),
            Self::Batch(messages) => messages,
        }
    }
}

impl<'a> Message<'a> {
    pub(crate) fn awaits_reply(&self) -> bool {
        matches!(self, Self::Request(_) | Self::Invalid(..))
    }

    /// The fate of a message that is not served: a request is refused, and an answer fails its
    /// question.
    pub(crate) fn refused<'b>(self, error: ErrorData) -> Message<'b> {
        match self {
            Self::Request(Request { id, .. }) | Self::Invalid(Some(id), _) => {
                Message::Invalid(Some(id), error)
            }
            Self::Invalid(None, _) => Message::Invalid(None, error),
            Self::Answer(id, _) => Message::Answer(id, Err(error)),
            Self::Notification(..) | Self::Unanswerable(_) => Message::Unanswerable(error),
        }
    }
}

fn invalid(problem: impl Into<Cow<'static, str>>) -> ErrorData {
    ErrorData::invalid_request(problem, None)
}

fn not_json(error: impl std::fmt::Display) -> Message<'static> {
    Message::Unanswerable(ErrorData::parse_error(format!("not JSON: {error}"), None))
}

fn refuse(scan: &Scan, error: ErrorData) -> Message<'static> {
    match serde_json::from_slice(&scan.top_level) {
        Ok(members) => Envelope::from_members(&members).message().refused(error),
        Err(_) => Message::Unanswerable(error),
    }
}

fn batch(text: &str) -> Frame<'_> {
    Frame::One(match serde_json::from_str::<Vec<&RawValue>>(text) {
        Err(error) => not_json(error),
        Ok(members) if members.is_empty() => Message::Unanswerable(invalid("the batch is empty")),
        Ok(members) if members.len() > MOST_IN_BATCH => {
            let problem = format!("a batch can hold at most {MOST_IN_BATCH} messages");
            Message::Invalid(None, invalid(problem))
        }
        Ok(members) => return Frame::Batch(members.iter().map(|it| message(it.get())).collect()),
    })
}

fn message(text: &str) -> Message<'_> {
    if !text.starts_with('{') {
        let no_object = |_| Message::Unanswerable(invalid("a message must be an object"));
        return serde_json::from_str::<&RawValue>(text).map_or_else(not_json, no_object);
    }
    let fault = match serde_json::from_str::<Envelope<'_>>(text) {
        Ok(envelope) => return envelope.message(),
        Err(fault) => fault,
    };
    // Its sender may await a reply, so read it again as far as its id.
    let members: Members<'_> = match serde_json::from_str(text) {
        Ok(members) => members,
        Err(error) => return not_json(error),
    };
    let message = Envelope::from_members(&members).message();
    match (Envelope::NAMES.iter().find(|name| members.raw(name).is_err()), message) {
        (Some(name), message) => message.refused(invalid(format!("duplicate field `{name}`"))),
        (None, Message::Request(it)) => Message::Invalid(Some(it.id), invalid_params(fault)),
        (None, message) => message,
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<Params<'a>>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

fn even_null<'a, D: Deserializer<'a>>(member: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(member).map(Some)
}

impl<'a> Envelope<'a> {
    const NAMES: [&'static str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

    /// All but the params.
    fn from_members(members: &Members<'a>) -> Self {
        let last = |name| members.iter().filter(|it| it.0 == name).last().map(|it| it.1);
        let given = |name| last(name).filter(|it| it.get() != "null");
        let [jsonrpc, method, result, error] = ["jsonrpc", "method", "result", "error"].map(given);
        Self { jsonrpc, id: last("id"), method, params: None, result, error }
    }

    fn message(self) -> Message<'a> {
        let id = self.id.and_then(Id::read);
        let Some(method) = self.method else { return self.answer(id) };
        let refuse = |id: Option<Id>, problem| match id {
            Some(id) => Message::Invalid(Some(id), invalid(problem)),
            None => Message::Unanswerable(invalid(problem)),
        };
        let Ok(Text(method)) = serde_json::from_str(method.get()) else {
            return refuse(id, "`method` must be a string");
        };
        if self.jsonrpc.is_none_or(|it| it.get() != r#""2.0""#) {
            return refuse(id, r#"`jsonrpc` must be "2.0""#);
        }
        let params = self.params.unwrap_or_default();
        match (id, self.id.map(RawValue::get)) {
            (Some(id), _) => Message::Request(Request { id, method, params }),
            (None, None) => Message::Notification(method, params),
            (None, Some("null")) if method.starts_with("notifications/") => {
                Message::Notification(method, params)
            }
            (None, Some(_)) => Message::Invalid(
                None,
                invalid("`id` must be an integer, or a string of at most 1 KiB"),
            ),
        }
    }

    fn answer(self, id: Option<Id>) -> Message<'a> {
        let Some(id) = id else {
            return Message::Unanswerable(invalid("the message has neither a method nor an id"));
        };
        let answer = match (self.error, self.result) {
            (Some(error), _) => Err(serde_json::from_str(error.get())
                .unwrap_or_else(|_| invalid("its `error` is malformed"))),
            (None, result) => Ok(result.unwrap_or(RawValue::NULL)),
        };
        Message::Answer(id, answer)
    }
}
