//! rmcp's sessions, each with an owner and with a watch on its streams.

use std::{
    collections::HashMap,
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

use super::streams::{Streams, Watched};
use crate::{
    Lock,
    handler::{Caller, Client},
    serving::envelope::still_in_flight,
};

/// A reply that comes this soon goes out in one write with the start of its stream.
const PROMPTLY: Duration = Duration::from_millis(10);

pub(super) struct Sessions {
    local: LocalSessionManager,
    records: Mutex<HashMap<SessionId, Record>>,
}

#[derive(Default)]
struct Record {
    owner: Option<Owner>,
    streams: Arc<Mutex<Streams>>,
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

impl SessionManager for Sessions {
    type Error = Error;
    type Transport = Watched<<LocalSessionManager as SessionManager>::Transport>;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Error> {
        let (id, transport) = self.local.create_session().await?;
        let record = Record::default();
        let transport = Watched::new(transport, record.streams.clone());
        self.records.locked().insert(id.clone(), record);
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
        let streams = self.records.locked().get(id).map(|it| it.streams.clone());
        let (session, streams) =
            session.zip(streams).ok_or_else(|| Error::SessionNotFound(id.clone()))?;
        let surplus = || streams.locked().take_surplus();
        while let Some(oldest) = surplus() {
            session.close_request_wise_channel(oldest).await?;
        }
        let mut channel = session.establish_request_wise_channel().await?;
        let early = match (&message, channel.http_request_id) {
            (JsonRpcMessage::Request(request), Some(stream))
                if !streams.locked().begin(&request.id, stream) =>
            {
                session.close_request_wise_channel(stream).await?;
                channel.inner.recv().await;
                let refusal =
                    ServerJsonRpcMessage::error(still_in_flight(), Some(request.id.clone()));
                [Some(ServerSseMessage::from_message(refusal)), None]
            }
            (_, stream) => {
                session.push_message(message, stream).await?;
                // The first event only gives the client an id to resume from.
                let start = channel.inner.recv().await;
                [start, tokio::time::timeout(PROMPTLY, channel.inner.recv()).await.ok().flatten()]
            }
        };
        let rest = stream::poll_fn(move |cx| channel.inner.poll_recv(cx));
        Ok(stream::iter(early.into_iter().flatten()).chain(rest))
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
