//! The requests of one session, and the streams that carry their replies.
//!
//! Left alone, rmcp keeps every finished stream for a minute, in case the client resumes it, and
//! looks through all of them at each event. It also lets a reused id take another request's reply,
//! and lets handlers run on when their session has ended.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use rmcp::{
    RoleServer,
    model::{
        ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    },
    transport::Transport,
};

use crate::{
    Lock,
    serving::envelope::{answered_id, cancellation},
};

/// How many finished streams a session keeps.
const RESUMABLE: usize = 32;

pub(super) type StreamId = u64;

#[derive(Default)]
pub(super) struct Streams {
    running: HashMap<RequestId, StreamId>,
    /// Oldest first.
    finished: VecDeque<StreamId>,
}

impl Streams {
    /// False if a request with this id is still in flight.
    pub(super) fn begin(&mut self, id: &RequestId, stream: StreamId) -> bool {
        *self.running.entry(id.clone()).or_insert(stream) == stream
    }

    pub(super) fn take_surplus(&mut self) -> Option<StreamId> {
        (self.finished.len() >= RESUMABLE).then(|| self.finished.pop_front())?
    }
}

/// A session's transport, which notes each request that ends.
pub(super) struct Watched<T> {
    transport: T,
    streams: Arc<Mutex<Streams>>,
}

impl<T> Watched<T> {
    pub(super) fn new(transport: T, streams: Arc<Mutex<Streams>>) -> Self {
        Self { transport, streams }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let stream = answered_id(&message).and_then(|id| self.streams.locked().running.remove(id));
        let (sending, streams) = (self.transport.send(message), self.streams.clone());
        async move {
            let sent = sending.await;
            // Only now, since a stream that was closed sooner would lose its reply.
            streams.locked().finished.extend(stream);
            sent
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.transport.receive().await;
        let Streams { running, finished } = &mut *self.streams.locked();
        match &message {
            None => {
                let (id, _) = running.extract_if(|_, _| true).next()?;
                return Some(cancellation(id));
            }
            Some(JsonRpcMessage::Notification(it)) => {
                if let ClientNotification::CancelledNotification(it) = &it.notification {
                    finished
                        .extend(it.params.request_id.as_ref().and_then(|id| running.remove(id)));
                }
            }
            Some(_) => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
