//! Asking one other replica for something, and replying to such a request.

use std::{
    collections::HashMap,
    mem::DropGuard,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::oneshot;

use super::link::{Link, REPLICAS, Topic, outage};
use crate::{Lock, digest::unguessable_id, wire::ErrorData};

/// How long a replica that has lost its connection is waited for.
const RECONNECTING: Duration = Duration::from_secs(1);

/// Requests that are answered with a `Reply`. Both can have bytes beside them.
pub(crate) struct Requests<Reply> {
    link: Arc<Link>,
    patience: Duration,
    waiting: Mutex<HashMap<String, Waiting<Reply>>>,
}

type Waiting<Reply> = oneshot::Sender<(Reply, Vec<u8>)>;

#[derive(Serialize, Deserialize)]
struct Addressed<T> {
    from: String,
    /// That of the request, in its reply too.
    id: String,
    content: T,
}

impl<Reply: Serialize + DeserializeOwned> Requests<Reply> {
    pub(crate) fn new(link: Arc<Link>, patience: Duration) -> Self {
        Self { link, patience, waiting: Mutex::default() }
    }

    /// `None` if that replica has gone, before it got the request or after.
    pub(crate) async fn ask(
        &self,
        replica: &str,
        request: &impl Serialize,
        payload: &[u8],
    ) -> Result<Option<(Reply, Vec<u8>)>, ErrorData> {
        let (id, (replied, reply)) = (unguessable_id(), oneshot::channel());
        self.waiting.locked().insert(id.clone(), replied);
        let _waiting = DropGuard::new(&id, |id| drop(self.waiting.locked().remove(id)));
        if !self.send(replica, Topic::Requests, &id, request, payload).await? {
            return Ok(None);
        }
        tokio::select! {
            biased;
            reply = reply => reply.map(Some).map_err(|_| outage()),
            () = self.link.loss_of(replica) => Ok(None),
            () = tokio::time::sleep(self.patience) => Ok(None),
        }
    }

    /// `serve` is also given the replica that asks.
    pub(crate) async fn serve<
        Request: DeserializeOwned,
        Serving: Future<Output = (Reply, Vec<u8>)>,
    >(
        &self,
        message: Vec<u8>,
        serve: impl FnOnce(String, Request, Vec<u8>) -> Serving,
    ) -> Result<(), ErrorData> {
        let (Addressed { from, id, content }, payload) =
            self.read(Topic::Requests, message).await?;
        let (reply, payload) = serve(from.clone(), content, payload).await;
        self.send(&from, Topic::Replies, &id, &reply, &payload).await.map(drop)
    }

    pub(crate) async fn take_reply(&self, message: Vec<u8>) -> Result<(), ErrorData> {
        let (Addressed { id, content, .. }, payload) = self.read(Topic::Replies, message).await?;
        drop(self.waiting.locked().remove(&id).map(|it| it.send((content, payload))));
        Ok(())
    }

    /// For when their replies can no longer be heard.
    pub(crate) fn fail_all(&self) {
        self.waiting.locked().clear();
    }

    async fn send(
        &self,
        replica: &str,
        topic: Topic,
        id: &str,
        content: &impl Serialize,
        payload: &[u8],
    ) -> Result<bool, ErrorData> {
        let addressed = Addressed { from: self.link.id.clone(), id: id.into(), content };
        let sealed = self.link.seal(topic.name(), &addressed, payload);
        let began = tokio::time::Instant::now();
        loop {
            let outcome: i8 =
                self.link.run(&REPLICAS, "send", (replica, topic.name(), &sealed, id)).await?;
            let may_be_reconnecting = outcome < 0 || (outcome == 0 && !self.link.is_settled());
            if !may_be_reconnecting || began.elapsed() > RECONNECTING {
                return Ok(outcome > 0);
            }
            tokio::time::sleep(RECONNECTING / 10).await;
        }
    }

    async fn read<T: DeserializeOwned>(
        &self,
        topic: Topic,
        mut message: Vec<u8>,
    ) -> Result<(T, Vec<u8>), ErrorData> {
        if let [0, parcel @ ..] = &message[..] {
            message = self.link.run(&REPLICAS, "collect", parcel).await?;
        }
        self.link.open(topic.name(), &message)
    }
}
