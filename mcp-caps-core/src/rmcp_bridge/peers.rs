//! A mounted tool needs a `Peer`, which only a running rmcp service can make. Each of these
//! services does nothing but relay what its peer sends to the call that it is lent to.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, Mutex},
};

use futures::future::BoxFuture;
use rmcp::{
    Peer, RoleServer, Service,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, ClientResult, JsonRpcMessage,
        RequestId, ServerConfig, ServerJsonRpcMessage, ServerNotification, ServerResult,
    },
    service::{NotificationContext, RequestContext, RunningService, serve_directly},
    transport::Transport,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::translate::peer_info;
use crate::{
    Lock,
    asking::drivers::{Exchange, Outbound},
    wire::{ErrorData, JsonObject, json_text, not_served, shut_down},
};

/// The idle peers of one connection. A tool may keep its peer, and send through it later.
pub(crate) struct Peers {
    idle: Mutex<Vec<Relayed>>,
    between_calls: Arc<dyn Outbound>,
    closing: CancellationToken,
}

struct Relayed {
    service: RunningService<RoleServer, Idle>,
    target: Arc<Mutex<Target>>,
}

#[derive(Clone)]
struct Target {
    outbound: Arc<dyn Outbound>,
    /// Only a revision with a handshake has requests to the client.
    takes_requests: bool,
    closing: CancellationToken,
}

/// Dropping it gives the peer back.
pub(super) struct Loan(Arc<Peers>, Option<Relayed>);

impl Peers {
    const MOST_IDLE: usize = 64;

    pub(crate) fn new(between_calls: Arc<dyn Outbound>, closing: CancellationToken) -> Arc<Self> {
        Arc::new(Self { idle: Mutex::default(), between_calls, closing })
    }

    pub(super) fn lend(self: &Arc<Self>, exchange: &Exchange) -> (Peer<RoleServer>, Loan) {
        let takes_requests = exchange.origin.revision().has_handshake();
        let target = Target {
            outbound: exchange.outbound.clone(),
            takes_requests,
            closing: self.closing.clone(),
        };
        let idle = self.idle.locked().pop();
        let relayed =
            idle.unwrap_or_else(|| Relayed::start(target.clone(), self.between_calls.clone()));
        *relayed.target.locked() = target;
        let peer = relayed.service.peer().clone();
        if takes_requests && peer.peer_info().is_none() {
            peer.set_peer_info(peer_info(&exchange.origin.client));
        }
        (peer, Loan(self.clone(), Some(relayed)))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut idle = self.0.idle.locked();
        if let Some(relayed) = self.1.take().filter(|_| idle.len() < Peers::MOST_IDLE) {
            relayed.target.locked().outbound = self.0.between_calls.clone();
            idle.push(relayed);
        }
    }
}

impl Relayed {
    fn start(target: Target, between_calls: Arc<dyn Outbound>) -> Self {
        let (target, (answer, answers)) = (Arc::new(Mutex::new(target)), unbounded_channel());
        let relay =
            Relay { target: target.clone(), between_calls, answer, answers, open: HashMap::new() };
        Self { service: serve_directly(Idle, relay, None), target }
    }
}

struct Relay {
    target: Arc<Mutex<Target>>,
    between_calls: Arc<dyn Outbound>,
    answer: UnboundedSender<(RequestId, Result<Value, ErrorData>)>,
    answers: UnboundedReceiver<(RequestId, Result<Value, ErrorData>)>,
    /// Dropping one withdraws its question.
    open: HashMap<RequestId, AbortOnDropHandle<()>>,
}

impl Relay {
    fn relay(&mut self, message: &ServerJsonRpcMessage) -> Option<BoxFuture<'static, ()>> {
        #[derive(Deserialize)]
        struct CallState {
            method: String,
            params: Option<crate::schema::Object>,
        }
        let CallState { method, params } = serde_json::from_str(&json_text(message)).ok()?;
        let (params, target) = (params.unwrap_or_default(), self.target.locked().clone());
        match message {
            JsonRpcMessage::Request(request) => {
                let (id, answer) = (request.id.clone(), self.answer.clone());
                let asking = crate::spawn(async move {
                    let answered = match target.takes_requests {
                        true => {
                            let asking = target.outbound.ask(&method, params.into());
                            target
                                .closing
                                .run_until_cancelled(asking)
                                .await
                                .unwrap_or(Err(shut_down()))
                        }
                        false => Err(ErrorData::invalid_request(
                            "on this revision a tool asks by returning `InputRequiredResult`",
                            None,
                        )),
                    };
                    drop(answer.send((id, answered)));
                });
                self.open.insert(request.id.clone(), AbortOnDropHandle::new(asking));
                None
            }
            JsonRpcMessage::Notification(it) => match &it.notification {
                ServerNotification::CancelledNotification(it) => {
                    self.open.remove(it.params.request_id.as_ref()?);
                    None
                }
                _ => {
                    // A change belongs to no call, so it must not be lost with one.
                    let is_change =
                        method.ends_with("/list_changed") || method.ends_with("/updated");
                    let outbound =
                        if is_change { self.between_calls.clone() } else { target.outbound };
                    Some(Box::pin(async move {
                        outbound.notify(&method, JsonObject::of(&params)).await
                    }))
                }
            },
            _ => None,
        }
    }
}

impl Transport<RoleServer> for Relay {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let sending = futures::future::OptionFuture::from(self.relay(&message));
        async {
            sending.await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let (id, answer) = self.answers.recv().await?;
        self.open.remove(&id);
        let typed = answer.and_then(|it| {
            let unreadable = |it: serde_json::Error| ErrorData::parse_error(it.to_string(), None);
            ClientResult::deserialize(it).map_err(unreadable)
        });
        Some(match typed {
            Ok(result) => ClientJsonRpcMessage::response(result, id),
            Err(error) => ClientJsonRpcMessage::error(error, Some(id)),
        })
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

/// A service that is sent only answers.
struct Idle;

impl Service<RoleServer> for Idle {
    async fn handle_request(
        &self,
        _: ClientRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        Err(not_served("methods here"))
    }

    async fn handle_notification(
        &self,
        _: ClientNotification,
        _: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ServerConfig {
        ServerConfig::default()
    }
}
