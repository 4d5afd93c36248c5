//! Having another replica serve an HTTP request. Its response is pulled part by part, so a slow
//! client fills no buffer.

use std::{convert::Infallible, mem::DropGuard, sync::Arc};

use axum_core::body::{Body, BodyDataStream};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use http::{HeaderMap, StatusCode, header, request::Parts};
use tokio::sync::{mpsc, oneshot};

use super::{
    errand::{Errand, Headers, Report},
    state::{Pull, Replica},
};
use crate::{
    Lock,
    digest::unguessable_id,
    handler::{Sender, StoredSender},
    transport::http::response::{self, Response},
    wire::ErrorData,
};

const PART_BYTES: usize = 48 * 1024;

impl Replica {
    /// `None` if that replica has gone. If it goes later, the response ends with `last_words`.
    pub(super) async fn relay(
        self: &Arc<Self>,
        replica: &str,
        (request, body, sender): (&Parts, &[u8], &Sender),
        last_words: Option<Vec<u8>>,
    ) -> Result<Option<Response>, ErrorData> {
        let relay = unguessable_id();
        let mut headers = listed(&request.headers);
        headers.retain(|it| {
            it.0.starts_with("mcp-")
                || ["accept", "content-type", "last-event-id"].contains(&&*it.0)
        });
        let errand = Errand::Serve {
            relay: relay.clone(),
            method: request.method.to_string(),
            headers,
            sender: StoredSender::of(sender),
        };
        // A shutdown waits for a call that passes through, but not for a stream that has no end.
        let work = last_words.as_ref().map(|_| self.engine.shutdown.work.token());
        let open = DropGuard::new(
            (self.clone(), replica.to_owned(), relay, work),
            |(this, replica, relay, _)| {
                let closing = async move {
                    drop(this.requests.ask(&replica, &Errand::Close { relay }, &[]).await)
                };
                drop(tokio::runtime::Handle::try_current().map(|it| it.spawn(closing.boxed())));
            },
        );
        let Some((Report::Part { head: Some((status, headers)), is_last }, first)) =
            self.requests.ask(replica, &errand, body).await?
        else {
            return Ok(None);
        };
        let headers = header_map(headers);
        let is_json = headers.get(header::CONTENT_TYPE).is_some_and(|it| it == response::JSON);
        let last_words =
            last_words.map_or_default(|it| if is_json { it } else { response::lone_event(&it) });
        let mut response = Response::new(if is_last {
            DropGuard::dismiss(open);
            first.into()
        } else {
            let rest = stream::unfold(Some((open, last_words)), async |reading| {
                let (open, last_words) = reading?;
                let (this, replica, relay, _) = &*open;
                Some(
                    match this
                        .requests
                        .ask(replica, &Errand::More { relay: relay.clone() }, &[])
                        .await
                    {
                        Ok(Some((Report::Part { is_last: false, .. }, part))) => {
                            (part, Some((open, last_words)))
                        }
                        Ok(Some((Report::Part { .. }, part))) => {
                            DropGuard::dismiss(open);
                            (part, None)
                        }
                        _ => (last_words, None),
                    },
                )
            });
            Body::from_stream(
                stream::iter([first])
                    .chain(rest)
                    .map(|it| Ok::<_, Infallible>(Bytes::from(it)))
                    .boxed(),
            )
        });
        (*response.status_mut(), *response.headers_mut()) =
            (StatusCode::from_u16(status).unwrap_or_default(), headers);
        Ok(Some(response))
    }

    /// Gives the first part of the response, and keeps the rest for `replica` to pull.
    pub(crate) async fn serve_relayed(
        self: &Arc<Self>,
        (replica, relay): (String, String),
        responding: impl Future<Output = Response> + Send + 'static,
    ) -> (Report, Vec<u8>) {
        let (this, (puller, pulls), (first, part)) =
            (self.clone(), mpsc::channel(1), oneshot::channel());
        self.relays.locked().insert(relay.clone(), puller);
        let owed = self.engine.shutdown.relays.token();
        crate::spawn(async move {
            tokio::select! {
                _ = this.feed(responding, first, pulls) => {}
                () = this.link.loss_of(&replica) => {}
            }
            this.close(&relay);
            drop(owed);
        });
        part.await.unwrap_or((Report::Unknown, Vec::new()))
    }

    pub(crate) async fn more(&self, relay: &str) -> (Report, Vec<u8>) {
        let (pull, part) = oneshot::channel();
        drop(self.relays.locked().get(relay).map(|it| it.try_send(pull)));
        part.await.unwrap_or((Report::Unknown, Vec::new()))
    }

    pub(crate) fn close(&self, relay: &str) {
        self.relays.locked().remove(relay);
    }

    /// While a part is being made, all that `pulls` can bring is its end.
    async fn feed(
        &self,
        responding: impl Future<Output = Response>,
        mut pull: Pull,
        mut pulls: mpsc::Receiver<Pull>,
    ) -> Option<()> {
        let (head, body) = tokio::select! {
            response = responding => response.into_parts(),
            _ = pulls.recv() => return None,
        };
        let (mut head, mut body) =
            (Some((head.status.as_u16(), listed(&head.headers))), body.into_data_stream());
        loop {
            let (part, is_last) = tokio::select! {
                part = next_part(&mut body) => part,
                _ = pulls.recv() => return None,
            };
            drop(pull.send((Report::Part { head: head.take(), is_last }, part)));
            (!is_last).then_some(())?;
            pull = tokio::time::timeout(self.engine.limits().connection_idle, pulls.recv())
                .await
                .ok()??;
        }
    }
}

/// All that is ready, and whether that is the end. It never stops inside an event.
async fn next_part(body: &mut BodyDataStream) -> (Vec<u8>, bool) {
    let (mut part, mut next) = (Vec::new(), Some(body.next().await));
    while let Some(chunk) = next {
        let Some(Ok(chunk)) = chunk else { return (part, true) };
        part.extend_from_slice(&chunk);
        next = match part.ends_with(b"\n") {
            true if part.len() > PART_BYTES => None,
            true => body.next().now_or_never(),
            false => Some(body.next().await),
        };
    }
    (part, false)
}

fn listed(headers: &HeaderMap) -> Headers {
    headers
        .iter()
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect()
}

pub(crate) fn header_map(headers: Headers) -> HeaderMap {
    headers
        .into_iter()
        .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)))
        .collect()
}
