//! Writing messages as lines, or as members of the batch that they answer.

use std::{collections::HashMap, sync::Arc};

use rmcp::model::{
    CallToolResult, JsonRpcMessage, JsonRpcResponse, MetaObject, RequestId, ServerJsonRpcMessage,
    ServerResult,
};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::outbox::Outbox;
use crate::serving::results::is_unsigned;

pub(super) type BatchId = u64;

pub(super) struct Replies {
    pub(super) outbox: Arc<Outbox>,
    identity: Box<RawValue>,
    batches: HashMap<BatchId, Batch>,
    batches_opened: BatchId,
}

struct Batch {
    awaited: usize,
    /// Each reply, after a comma.
    replies: Vec<u8>,
}

#[derive(Serialize)]
struct Signed<'a> {
    #[serde(flatten)]
    result: &'a CallToolResult,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    identity: Option<&'a RawValue>,
}

impl Replies {
    pub(super) fn new(outbox: Arc<Outbox>, identity: &MetaObject) -> Self {
        let identity = to_raw_value(identity).expect("every key is a string");
        Self { outbox, identity, batches: HashMap::new(), batches_opened: 0 }
    }

    /// The batch awaits its own end too, so that it cannot close while it is being read.
    pub(super) fn open_batch(&mut self) -> BatchId {
        self.batches_opened += 1;
        self.batches.insert(self.batches_opened, Batch { awaited: 1, replies: Vec::new() });
        self.batches_opened
    }

    pub(super) fn await_one_more(&mut self, batch: Option<BatchId>) {
        if let Some(batch) = batch.and_then(|it| self.batches.get_mut(&it)) {
            batch.awaited += 1;
        }
    }

    /// Notes that a batch awaits one thing less, and sends it if that was the last.
    pub(super) fn settle(&mut self, batch: Option<BatchId>) {
        let Some((key, batch)) = batch.and_then(|key| Some((key, self.batches.get_mut(&key)?)))
        else {
            return;
        };
        batch.awaited -= 1;
        if batch.awaited == 0
            && let Some(Batch { replies, .. }) = self.batches.remove(&key)
            && let [_comma, replies @ ..] = &replies[..]
        {
            self.outbox.push(|out| {
                [b"[", replies, b"]"].iter().for_each(|part| out.extend_from_slice(part))
            });
        }
    }

    /// `rendered` takes the place of a response's result.
    pub(super) fn write(
        &mut self,
        batch: Option<BatchId>,
        message: &ServerJsonRpcMessage,
        rendered: Option<&str>,
    ) {
        let write = |out: &mut Vec<u8>| match (message, rendered) {
            (JsonRpcMessage::Response(response), Some(result)) => {
                reply(out, &response.id, |out| out.extend_from_slice(result.as_bytes()));
            }
            (
                JsonRpcMessage::Response(JsonRpcResponse {
                    id,
                    result: ServerResult::CallToolResult(result),
                    ..
                }),
                None,
            ) => {
                let identity = is_unsigned(result).then_some(&*self.identity);
                reply(out, id, |out| encode(out, &Signed { result, identity }));
            }
            _ => encode(out, message),
        };
        match batch.and_then(|it| self.batches.get_mut(&it)) {
            Some(batch) => {
                batch.replies.push(b',');
                write(&mut batch.replies);
            }
            None => self.outbox.push(write),
        }
    }
}

fn reply(out: &mut Vec<u8>, id: &RequestId, result: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
    encode(out, id);
    out.extend_from_slice(br#","result":"#);
    result(out);
    out.push(b'}');
}

fn encode(out: &mut Vec<u8>, message: &impl Serialize) {
    serde_json::to_writer(out, message).expect("every key is a string");
}
