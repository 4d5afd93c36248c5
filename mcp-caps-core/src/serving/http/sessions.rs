//! rmcp's sessions, each with an owner and with a bound on the replies that it keeps.
//!
//! Left alone, rmcp keeps every finished stream for a minute, in case the client resumes it, and
//! looks through all of them at each event.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    time::Duration,
};

use futures::{Stream, StreamExt, stream};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage},
    transport::streamable_http_server::{
        SessionId, SessionManager,
        session::{
            ServerSseMessage,
            local::{LocalSessionManager, LocalSessionManagerError as Error},
        },
    },
};

use crate::{
    Lock,
    handler::{Caller, Client},
};

/// A reply that comes this soon goes out in one write with the start of its stream.
const PROMPTLY: Duration = Duration::from_millis(10);
/// How many finished streams a session keeps of each sort. A slow call is the one whose connection
/// breaks, so quick ones do not push it out.
const PROMPT_KEPT: usize = 4;
const SLOW_KEPT: usize = 64;

pub(super) struct Sessions {
    local: LocalSessionManager,
    records: Mutex<HashMap<SessionId, Record>>,
}

#[derive(Default)]
struct Record {
    owner: Option<Owner>,
    finished: Arc<Mutex<Finished>>,
}

/// The streams that have given their reply to a connection, oldest first.
#[derive(Default)]
struct Finished {
    prompt: VecDeque<u64>,
    slow: VecDeque<u64>,
}

impl Finished {
    fn take_surplus(&mut self) -> Option<u64> {
        let queues = [(&mut self.prompt, PROMPT_KEPT), (&mut self.slow, SLOW_KEPT)];
        queues.into_iter().find(|(queue, kept)| queue.len() > *kept)?.0.pop_front()
    }
}

#[derive(Clone)]
pub(super) struct Owner {
    pub(super) caller: Option<Caller>,
    pub(super) client: Arc<Client>,
}

impl Sessions {
    pub(super) fn new(idle: Duration) -> Self {
        let mut local = LocalSessionManager::default();
        local.session_config.keep_alive = Some(idle);
        Self { local, records: Mutex::default() }
    }

    pub(super) fn count(&self) -> usize {
        self.records.locked().len()
    }

    pub(super) fn owner(&self, id: &str) -> Option<Owner> {
        self.records.locked().get(id)?.owner.clone()
    }

    pub(super) fn set_owner(&self, id: &str, owner: Owner) {
        if let Some(record) = self.records.locked().get_mut(id) {
            record.owner = Some(owner);
        }
    }
}

fn is_reply(event: &ServerSseMessage) -> bool {
    matches!(event.message.as_deref(), Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)))
}

impl SessionManager for Sessions {
    type Error = Error;
    type Transport = <LocalSessionManager as SessionManager>::Transport;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Error> {
        let (id, transport) = self.local.create_session().await?;
        self.records.locked().insert(id.clone(), Record::default());
        Ok((id, transport))
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Error> {
        // The owner is forgotten last, so that nobody else can reach the session meanwhile.
        let closed = self.local.close_session(id).await;
        self.records.locked().remove(id);
        closed
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        let session = self.local.sessions.read().await.get(id).cloned();
        let finished = self.records.locked().get(id).map(|it| it.finished.clone());
        let (session, finished) =
            session.zip(finished).ok_or_else(|| Error::SessionNotFound(id.clone()))?;
        let surplus = || finished.locked().take_surplus();
        while let Some(oldest) = surplus() {
            session.close_request_wise_channel(oldest).await?;
        }
        let mut channel = session.establish_request_wise_channel().await?;
        let stream_id = channel.http_request_id;
        session.push_message(message, stream_id).await?;

        // The first event only gives the stream an id to resume from.
        let mut early = Vec::from_iter(channel.inner.recv().await);
        early.extend(tokio::time::timeout(PROMPTLY, channel.inner.recv()).await.ok().flatten());
        let is_prompt = early.iter().any(is_reply);
        let rest = stream::poll_fn(move |cx| channel.inner.poll_recv(cx));
        Ok(stream::iter(early).chain(rest).inspect(move |event| {
            let Finished { prompt, slow } = &mut *finished.locked();
            if is_prompt { prompt } else { slow }.extend(stream_id.filter(|_| is_reply(event)));
        }))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Error> {
        self.local.initialize_session(id, message).await
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Error> {
        self.local.has_session(id).await
    }

    fn is_session_gone(&self, error: &Error) -> bool {
        self.local.is_session_gone(error)
    }

    async fn accept_message(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<(), Error> {
        self.local.accept_message(id, message).await
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        self.local.create_standalone_stream(id).await
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        self.local.resume(id, last_event_id).await
    }
}
