//! Which requests and messages are another replica's business.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::{StatusCode, request::Parts};
use serde_json::value::RawValue;

use super::{
    errand::{Errand, SessionNews},
    sessions::MOST_MOVES,
    state::Replica,
};
use crate::{
    cluster::outage,
    handler::{Sender, StoredSender},
    transport::http::{
        response::{self, EventId, Response},
        sessions::{STANDALONE, Visit},
    },
    wire::{ErrorData, Frame, Id, Message, Outgoing, json_text},
};

/// The longest request id, as JSON, that is written into the ids of its events.
const LONGEST_ID: usize = 96;

fn replica_gone() -> ErrorData {
    let problem = "The replica that ran this call has stopped, or is out of reach. Start the call again, from its beginning.";
    ErrorData::internal_error(problem, None)
}

fn lost(id: &Id) -> Vec<u8> {
    Outgoing::Reply(id, Err(replica_gone())).into_bytes()
}

impl Replica {
    /// What the ids of a stream's events begin with: where it is, and whom to tell if that has gone.
    pub(crate) fn label(&self, frame: Option<&Frame<'_>>) -> String {
        let id = match frame {
            Some(Frame::One(Message::Request(request))) => json_text(&request.id),
            _ => String::new(),
        };
        let id =
            if id.len() <= LONGEST_ID { BASE64_URL_SAFE_NO_PAD.encode(id) } else { String::new() };
        format!("{}.{id}.", self.link.id)
    }

    /// The response to a retry whose handler waits on another replica. With `None` it is served
    /// here, where its state is unknown if that replica has gone.
    pub(crate) async fn retry(
        self: &Arc<Self>,
        frame: &Frame<'_>,
        relayed: (&Parts, &[u8], &Sender),
    ) -> Option<Response> {
        let Frame::One(Message::Request(request)) = frame else { return None };
        let members = &request.params.members;
        let state = members.has("requestState").then(|| members.text("requestState").ok())??;
        match self.relay(self.link.other_in(&state)?, relayed, Some(lost(&request.id))).await {
            Ok(response) => response,
            Err(error) => Some(response::json(
                StatusCode::OK,
                Outgoing::Reply(&request.id, Err(error)).into_bytes(),
            )),
        }
    }

    /// Sends on what other replicas must know of these messages of a session.
    pub(crate) async fn pass_on(
        &self,
        session: &str,
        frame: &Frame<'_>,
        sender: &Sender,
    ) -> Result<(), ErrorData> {
        for message in frame.messages() {
            match message {
                Message::Answer(Id::Text(id), answer)
                    if let Some(replica) = self.link.other_in(id) =>
                {
                    let (session, id, error) =
                        (session.into(), id.clone(), answer.as_ref().err().cloned());
                    let errand =
                        Errand::Answer { session, id, error, sender: StoredSender::of(sender) };
                    let taken = self
                        .requests
                        .ask(replica, &errand, answer.as_ref().map_or("", |it| it.get()).as_bytes())
                        .await?;
                    taken.ok_or_else(replica_gone)?;
                }
                Message::Notification(method, params)
                    if method == "notifications/cancelled"
                        && let Ok(Some(id)) = params.members.raw("requestId")
                        && Id::read(id).is_some() =>
                {
                    self.tell(session, SessionNews::Cancelled(id.to_owned())).await?;
                }
                Message::Request(request)
                    if request.method == "logging/setLevel"
                        && let Ok(level) = request.params.members.required("level") =>
                {
                    self.set_level(session, level).await?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The response to a GET whose stream is on another replica. With `None` it is here.
    pub(crate) async fn stream(
        self: &Arc<Self>,
        (id, visit): (&str, &Visit),
        request: &Parts,
        sender: &Sender,
    ) -> Result<Option<Response>, ErrorData> {
        let resumed = request.headers.get("last-event-id").and_then(EventId::read);
        if let Some(EventId { label, .. }) = resumed.filter(|it| it.stream != STANDALONE) {
            let Some(replica) = self.link.other_in(label) else { return Ok(None) };
            let last_words = request_in(label).map(|it| lost(&it));
            let response = self.relay(replica, (request, &[], sender), last_words.clone()).await?;
            return Ok(Some(response.unwrap_or_else(|| match last_words {
                Some(reply) => response::streamed(
                    response::EVENTS,
                    futures::stream::iter([response::lone_event(&reply).into()]),
                ),
                None => response::empty(StatusCode::NO_CONTENT),
            })));
        }
        let mut gone = None;
        for _ in 0..MOST_MOVES {
            gone = self.home(id, visit, gone.as_deref()).await?;
            let Some(home) = &gone else {
                visit.connection.forward_changes();
                return Ok(None);
            };
            if let Some(response) = self.relay(home, (request, &[], sender), None).await? {
                return Ok(Some(response));
            }
        }
        Err(outage())
    }
}

fn request_in(label: &str) -> Option<Id> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(label.split('.').nth(1)?).ok()?;
    Id::read(serde_json::from_slice::<&RawValue>(&json).ok()?)
}
