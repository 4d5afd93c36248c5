//! What a replica does beside its own requests: it acts on what Redis brings.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use futures::FutureExt;
use serde_json::value::RawValue;

use super::{
    endpoint::Endpoint,
    replica::{Errand, Replica, Report, header_map},
    response::Rejection,
    stream::{Purpose, Stream},
};
use crate::{
    cluster::{Event, Topic, supervise},
    wire::{ErrorData, Frame, Id, Message},
};

impl Endpoint {
    /// Until the server has shut down.
    pub(super) async fn replicate(self: Arc<Self>, replica: Arc<Replica>) {
        let handle = |event| self.handle(&replica, event).map(drop).boxed();
        let reviewing = async {
            loop {
                tokio::time::sleep(
                    (self.engine.limits().session_idle / 4).max(Duration::from_millis(10)),
                )
                .await;
                drop(replica.review().await);
            }
        };
        crate::spawn(self.engine.clone().take_over_tasks());
        tokio::select! {
            () = supervise(&replica.link, &handle) => {}
            () = self.engine.hub.broadcast().keep_sending() => {}
            () = reviewing => {}
            () = self.engine.shutdown.left.cancelled() => {}
        }
        replica.requests.fail_all();
    }

    async fn handle(
        self: &Arc<Self>,
        replica: &Arc<Replica>,
        event: Event,
    ) -> Result<(), ErrorData> {
        let (hub, tasks) =
            (&self.engine.hub, self.engine.shared_tasks.as_ref().expect("it is a replica"));
        match event {
            Event::Connected => {
                replica.has_connected.store(true, Relaxed);
                replica.is_refused.store(false, Relaxed);
                let loaded = hub.load_switches().await;
                if replica.ready.is_cancelled() {
                    let replica = replica.clone();
                    crate::spawn(async move { drop(replica.review().await) });
                    hub.assume_changes();
                    tasks.catch_up();
                }
                replica.ready.cancel();
                loaded?;
            }
            Event::Down { is_refused } => {
                replica
                    .is_refused
                    .store(is_refused && !replica.has_connected.load(Relaxed), Relaxed);
                replica.requests.fail_all();
                tasks.look_for_orphans(false);
                replica.ready.cancel();
            }
            Event::Renewed { trusts_leases } => tasks.look_for_orphans(trusts_leases),
            Event::Message(Topic::Changes, message) => hub.hear_changes(&message)?,
            Event::Message(Topic::Switches, message) => hub.hear_switch(&message)?,
            Event::Message(Topic::Sessions, message) => replica.hear(&message)?,
            Event::Message(Topic::TaskInput, key) => {
                tasks.hear_input(&String::from_utf8_lossy(&key))
            }
            Event::Message(Topic::TaskStatus, key) => {
                tasks.hear_status(&String::from_utf8_lossy(&key))
            }
            Event::Message(Topic::Replies, message) => {
                let replica = replica.clone();
                crate::spawn(async move { drop(replica.requests.take_reply(message).await) });
            }
            Event::Message(Topic::Requests, message) => {
                let (this, replica) = (self.clone(), replica.clone());
                crate::spawn(self.engine.shutdown.relays.track_future(async move {
                    let run =
                        |from, errand, payload| this.run(replica.clone(), from, errand, payload);
                    drop(replica.requests.serve(message, run).await);
                }));
            }
        }
        Ok(())
    }

    async fn run(
        self: Arc<Self>,
        replica: Arc<Replica>,
        from: String,
        errand: Errand,
        payload: Vec<u8>,
    ) -> (Report, Vec<u8>) {
        match errand {
            Errand::Serve { relay, method, headers, sender } => {
                let (mut request, ()) = http::Request::new(()).into_parts();
                (request.method, request.headers) =
                    (method.parse().unwrap_or_default(), header_map(headers));
                let responding = async move {
                    let responded =
                        self.serve(request.into(), payload.into(), sender.restore()).await;
                    responded.unwrap_or_else(Rejection::into_response)
                };
                return replica.serve_relayed((from, relay), responding).await;
            }
            Errand::More { relay } => return replica.more(&relay).await,
            Errand::Close { relay } => replica.close(&relay),
            Errand::Subscribe { session, subscription } => {
                return (replica.subscribe_here(&session, &subscription).await, Vec::new());
            }
            Errand::Answer { session, id, error, sender } => {
                let answer = error.map_or_else(
                    || Ok(serde_json::from_slice(&payload).unwrap_or(RawValue::NULL)),
                    Err,
                );
                if let Some(session) = self.sessions.get(&session) {
                    let (frame, nowhere) = (
                        Frame::One(Message::Answer(Id::Text(id), answer)),
                        Stream::new(Purpose::ReplyAlone, None),
                    );
                    session.connection.receive(frame, sender.restore(), &(nowhere as _));
                }
            }
        }
        (Report::Done(Ok(())), Vec::new())
    }
}
