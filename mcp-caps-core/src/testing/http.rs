//! A wire to the HTTP service. It does with each line what a client's transport would.

use std::collections::BTreeMap;

use axum_core::body::Body;
use futures::StreamExt;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header};
use serde_json::value::RawValue;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use super::ends::{Input, Output};
use crate::{
    handler::Caller,
    server::{ServeError, Server},
    transport::http::{HttpOptions, HttpService},
    wire::{Frame, Id, Message, decode},
};

const SESSION_ID: &str = "mcp-session-id";

struct Client {
    service: HttpService,
    caller: Option<Caller>,
    output: Output,
    session: Option<HeaderValue>,
    responses: TaskTracker,
    /// Outside a session, a request is cancelled by closing its connection.
    connections: BTreeMap<Id, JoinHandle<()>>,
}

pub(super) async fn serve(
    server: Server,
    mut input: Input,
    output: &Output,
) -> Result<(), ServeError> {
    let mut client = Client {
        caller: server.local_caller.clone(),
        service: server.http_service(&HttpOptions::default())?,
        output: output.clone(),
        session: None,
        responses: TaskTracker::new(),
        connections: BTreeMap::new(),
    };
    let mut unsent = Vec::new();
    while let Some(bytes) = input.recv().await {
        unsent.extend(bytes);
        let whole = memchr::memrchr(b'\n', &unsent).map_or(0, |at| at + 1);
        for line in unsent.drain(..whole).as_slice().split(|it| *it == b'\n') {
            client.post(line).await;
        }
    }
    client.post(&unsent).await;
    client.service.shut_down().await;
    client.responses.close();
    client.responses.wait().await;
    Ok(())
}

impl Client {
    async fn post(&mut self, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let frame = decode(line, self.service.engine().limits());
        let headers = match &frame {
            Frame::One(Message::Request(request)) if self.session.is_none() => {
                self.service.mirrors().headers_for(request)
            }
            _ => HeaderMap::new(),
        };
        let mut responding = self.request(Method::POST, headers, line.to_vec().into());
        let output = self.output.clone();
        match &frame {
            Frame::One(Message::Request(request)) if request.method == "initialize" => {
                let response = responding.await;
                self.session = response.headers().get(SESSION_ID).cloned().or(self.session.take());
                forward(response, output).await;
            }
            _ if frame.messages().iter().any(Message::awaits_reply) => {
                // The server has taken the request by the time that it first waits.
                let early = futures::poll!(&mut responding);
                let connection = crate::spawn(self.responses.track_future(async move {
                    let response = match early {
                        std::task::Poll::Ready(response) => response,
                        std::task::Poll::Pending => responding.await,
                    };
                    forward(response, output).await;
                }));
                if let Frame::One(Message::Request(request)) = &frame
                    && self.session.is_none()
                {
                    self.connections.insert(request.id.clone(), connection);
                }
            }
            Frame::One(Message::Notification(method, params)) => {
                responding.await;
                match &**method {
                    "notifications/initialized" if self.session.is_some() => {
                        let stream =
                            self.request(Method::GET, HeaderMap::new(), Body::empty()).await;
                        crate::spawn(self.responses.track_future(forward(stream, output)));
                    }
                    "notifications/cancelled" => {
                        let id = params.members.raw("requestId").ok().flatten().and_then(Id::read);
                        id.and_then(|it| self.connections.remove(&it)).inspect(JoinHandle::abort);
                    }
                    _ => {}
                }
            }
            _ => drop(responding.await),
        }
        // Each request would otherwise use up some of this task's turn, and the last would wait.
        tokio::task::yield_now().await;
    }

    fn request(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Body,
    ) -> impl Future<Output = Response<Body>> + Unpin + use<> {
        headers.insert(header::HOST, HeaderValue::from_static("localhost"));
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.session.clone().map(|id| headers.insert(SESSION_ID, id));
        let mut request = http::Request::new(body);
        (*request.method_mut(), *request.headers_mut()) = (method, headers);
        self.caller.clone().map(|it| request.extensions_mut().insert(it));
        futures::FutureExt::map(self.service.respond(request), |Ok(response)| response)
    }
}

/// The service gives each message a chunk of its own, in a stream too.
async fn forward(response: Response<Body>, output: Output) {
    let is_refusal = response.status() != StatusCode::OK;
    let mut chunks = response.into_body().into_data_stream();
    while let Some(Ok(chunk)) = chunks.next().await {
        let lines = str::from_utf8(&chunk).expect("the server writes UTF-8").lines();
        for json in lines.filter(|it| it.starts_with(['{', '['])) {
            // As on stdio, the requests of a refused batch are each refused alone.
            let refusals = serde_json::from_str::<Vec<&RawValue>>(json).ok().filter(|_| is_refusal);
            let messages =
                refusals.map_or(vec![json], |all| all.into_iter().map(RawValue::get).collect());
            messages.into_iter().for_each(|it| drop(output.send(Ok(it.into()))));
        }
    }
}
