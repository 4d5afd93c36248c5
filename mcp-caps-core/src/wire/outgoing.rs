//! What a server sends, and where it hands that to a transport.

use futures::future::BoxFuture;
use rmcp::ErrorData;

use super::{
    id::Id,
    json::{ENVELOPE_BYTES, JsonObject, write_json},
};

pub(crate) enum Outgoing<'a> {
    Reply(&'a Id, Result<JsonObject, ErrorData>),
    /// The reply to a message too malformed to reach a method.
    Refusal(Option<&'a Id>, &'a ErrorData),
    /// The replies to a batch's requests, each written already.
    Batch {
        replies: &'a [Vec<u8>],
        is_refused: bool,
    },
    Notification(&'a str, &'a JsonObject),
    Question(&'a Id, &'a str, &'a JsonObject),
}

/// A transport's way back to the client, for one request or for all on a connection.
pub(crate) trait Outlet: Send + Sync {
    /// Sends a notification or a question. False if it cannot reach the client.
    fn send(&self, message: Outgoing<'_>) -> bool;

    /// Ends a request. One that was cancelled has no reply.
    fn finish(&self, reply: Option<Outgoing<'_>>);

    /// Waits while the client is too far behind to be sent more.
    fn room(&self) -> BoxFuture<'_, ()>;
}

impl Outgoing<'_> {
    /// Writes it on one line, with no line end.
    pub(crate) fn write_to(self, out: &mut Vec<u8>) {
        let error = |out: &mut Vec<u8>, id, error: &ErrorData| {
            begin(out, id, br#""error":"#);
            write_json(out, error);
        };
        let call = |out: &mut Vec<u8>, id, method: &str, params: &JsonObject| {
            out.reserve(params.len() + ENVELOPE_BYTES);
            begin(out, id, br#""method":"#);
            write_json(out, method);
            out.extend_from_slice(br#","params":"#);
            params.write_to(out);
        };
        match self {
            // Moving a large result within its own buffer spares the allocation of a second.
            Self::Reply(id, Ok(result)) if out.is_empty() && out.capacity() < result.len() => {
                out.reserve(ENVELOPE_BYTES);
                begin(out, Some(id), br#""result":"#);
                *out = result.into_text_after(out);
            }
            Self::Reply(id, Ok(result)) => {
                begin(out, Some(id), br#""result":"#);
                result.write_to(out);
            }
            Self::Reply(id, Err(failure)) => error(out, Some(id), &failure),
            Self::Refusal(id, failure) => error(out, id, failure),
            Self::Notification(method, params) => call(out, None, method, params),
            Self::Question(id, method, params) => call(out, Some(id), method, params),
            Self::Batch { replies, .. } => {
                out.push(b'[');
                out.extend(replies.join(&b','));
                return out.push(b']');
            }
        }
        out.push(b'}');
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes);
        bytes
    }
}

fn begin(out: &mut Vec<u8>, id: Option<&Id>, next: &[u8]) {
    out.extend_from_slice(br#"{"jsonrpc":"2.0","#);
    if let Some(id) = id {
        out.extend_from_slice(br#""id":"#);
        write_json(out, id);
        out.push(b',');
    }
    out.extend_from_slice(next);
}
