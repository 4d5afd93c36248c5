//! rmcp's `Transport` over lines: it frames, admits and batches, and holds back the end of the
//! input until every request has its reply.

use std::{
    collections::{HashMap, VecDeque},
    convert::Infallible,
    sync::Arc,
};

use rmcp::{
    ErrorData, RoleServer,
    model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::{
    Input,
    decode::{Decoded, Decoder},
    lines::{Line, Lines},
    outbox::Outbox,
    replies::{BatchId, Replies},
    service::Rendered,
};
use crate::{
    serving::{
        connection::Connection,
        engine::shut_down,
        envelope::{Envelope, answered_id, cancellation, still_in_flight},
        outline::{Outline, too_deep, too_large},
    },
    vocabulary::Revision,
};

/// With more requests than this in flight, intake pauses after every `STRIDE` messages. rmcp takes
/// one event at a time, and a call causes several, so a burst would otherwise outrun its replies.
const CROWD: usize = 256;
const STRIDE: usize = 8;

pub(super) struct LineTransport {
    lines: Lines,
    desk: Desk,
    taken_since_pause: usize,
    /// Once the input has ended: when to give up on the calls in flight.
    deadline: Option<Instant>,
}

/// The requests that have been read and not yet answered.
struct Desk {
    connection: Arc<Connection>,
    decoder: Decoder,
    replies: Replies,
    ready: VecDeque<Box<ClientJsonRpcMessage>>,
    pending: HashMap<RequestId, Pending>,
}

struct Pending {
    batch: Option<BatchId>,
    rendered: Option<Rendered>,
}

impl LineTransport {
    pub(super) fn new(connection: Arc<Connection>, input: Input, outbox: Arc<Outbox>) -> Self {
        let lines = Lines::new(input, connection.engine.room.limits.message_bytes);
        let desk = Desk {
            decoder: Decoder::new(connection.clone()),
            replies: Replies::new(outbox, &connection.engine.identity),
            connection,
            ready: VecDeque::new(),
            pending: HashMap::new(),
        };
        Self { lines, desk, taken_since_pause: 0, deadline: None }
    }

    async fn read_more(&mut self) {
        let (room, outbox) = (&self.desk.connection.engine.room, &self.desk.replies.outbox);
        let reading = async {
            outbox.room().await;
            self.lines.fill().await
        };
        if room.closing.run_until_cancelled(reading).await != Some(true) {
            self.deadline = Some(tokio::time::sleep(room.limits.shutdown_grace).deadline());
        }
    }
}

impl Transport<RoleServer> for LineTransport {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let is_reply = self.desk.send(&message);
        let full = (!is_reply && self.desk.replies.outbox.is_full())
            .then(|| self.desk.replies.outbox.clone());
        async move {
            if let Some(outbox) = full {
                Box::pin(outbox.room()).await;
            }
            Ok(())
        }
    }

    /// rmcp drops this future at every other event, so all state is in `self`.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        // A long burst must let the calls that it starts run.
        tokio::task::coop::consume_budget().await;
        if self.desk.pending.len() > CROWD && self.taken_since_pause >= STRIDE {
            tokio::task::yield_now().await;
            self.taken_since_pause = 0;
        }
        loop {
            if let Some(message) = self.desk.ready.pop_front() {
                self.taken_since_pause += 1;
                return Some(*message);
            }
            match (self.lines.next(), self.deadline) {
                (Some(line), _) => self.desk.read(line),
                (None, None) => self.read_more().await,
                (None, Some(deadline)) => {
                    self.desk.wind_down(deadline).await;
                    return None;
                }
            }
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        self.desk.replies.outbox.close();
        Ok(())
    }
}

impl Desk {
    fn read(&mut self, line: Line<'_>) {
        let limits = &self.connection.engine.room.limits;
        let (outline, error) = match line {
            Line::TooLarge(outline) => (outline, too_large(limits)),
            Line::Whole(line) => match Outline::if_too_deep(line, limits) {
                Some(outline) => (outline, too_deep(limits)),
                None => return self.read_whole(line),
            },
        };
        match serde_json::from_slice::<Envelope<'_>>(&outline.top_level) {
            Ok(envelope) => self.admit(envelope.refuse(error), None),
            Err(_) => tracing::warn!(reason = %error.message, "skipped a line"),
        }
    }

    /// A line that is not JSON gets no reply: answering one can start a storm of errors.
    fn read_whole(&mut self, line: &[u8]) {
        let Ok(line) = str::from_utf8(line) else {
            return tracing::warn!("skipped a line that is not UTF-8");
        };
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        let read = match line.as_bytes().first() {
            None => Ok(()),
            Some(b'[') => serde_json::from_str(line).map(|members| self.read_batch(members)),
            Some(_) => self.decoder.decode_line(line).map(|it| self.admit(it, None)),
        };
        if let Err(error) = read {
            tracing::warn!(%error, "skipped a line that is not JSON-RPC");
        }
    }

    fn read_batch(&mut self, members: Vec<&RawValue>) {
        let revision = self.connection.handshake_client().map(|it| it.negotiation.revision());
        let batch = (revision == Some(Revision::V2025_03_26)).then(|| self.replies.open_batch());
        for member in members {
            let envelope = member
                .get()
                .starts_with('{')
                .then(|| serde_json::from_str::<Envelope<'_>>(member.get()));
            let decoded = match envelope.and_then(Result::ok) {
                Some(envelope) if batch.is_some() => self.decoder.decode(&envelope),
                Some(envelope) => envelope.refuse(ErrorData::invalid_request(
                    "only revision 2025-03-26 has batches: send one message a line",
                    None,
                )),
                None => {
                    tracing::warn!("skipped a member of a batch that is not JSON-RPC");
                    continue;
                }
            };
            self.admit(decoded, batch);
        }
        self.replies.settle(batch);
    }

    fn admit(&mut self, decoded: Decoded, batch: Option<BatchId>) {
        match decoded {
            Decoded::Request(id, ..) if self.pending.contains_key(&id) => {
                self.admit(Decoded::Refused(Some(id), still_in_flight()), batch);
            }
            Decoded::Request(id, request, rendered) => {
                self.replies.await_one_more(batch);
                self.pending.insert(id, Pending { batch, rendered });
                self.ready.push_back(request);
            }
            Decoded::Cancellation(id) => {
                let Some(cancelled) = self.pending.remove(&id) else { return };
                self.replies.settle(cancelled.batch);
                self.ready.push_back(cancellation(id).into());
            }
            Decoded::Refused(id, error) => {
                self.replies.write(batch, &ServerJsonRpcMessage::error(error, id), None)
            }
            Decoded::Other(message) => self.ready.push_back(message),
            Decoded::Nothing => {}
        }
    }

    /// Gives whether the message was a reply.
    fn send(&mut self, message: &ServerJsonRpcMessage) -> bool {
        let Some(id) = answered_id(message) else {
            self.replies.write(None, message, None);
            return false;
        };
        let Some(Pending { batch, rendered }) = self.pending.remove(id) else { return true };
        self.replies.write(
            batch,
            message,
            rendered.as_ref().and_then(|it| it.get()).map(|it| &**it),
        );
        self.replies.settle(batch);
        true
    }

    /// Waits for the calls in flight. Each reply makes rmcp call `receive`, and so this, anew.
    async fn wind_down(&mut self, deadline: Instant) {
        // Answers that came just before the end are still on their way to their handlers.
        tokio::task::yield_now().await;
        self.connection.engine.room.closing.cancel();
        if self.pending.is_empty() {
            return;
        }
        tokio::time::sleep_until(deadline).await;
        for id in self.pending.keys().cloned().collect::<Vec<_>>() {
            self.send(&ServerJsonRpcMessage::error(shut_down(), Some(id)));
        }
        self.replies.outbox.close();
        self.connection.engine.room.overdue.cancel();
    }
}
