//! Answering a server's questions, and passing on its notifications.

use futures::future::BoxFuture;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::*,
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use crate::{
    rmcp_bridge::protocol_version,
    vocabulary::{Capability, Declaration, Revision},
};

pub(super) type Answer<T> = std::result::Result<T, ErrorData>;
pub(super) type Handler<Q, T> = Box<dyn Fn(Q) -> BoxFuture<'static, Answer<T>> + Send + Sync>;

pub(super) struct Handlers {
    pub(super) info: Implementation,
    pub(super) sampling: Option<Handler<CreateMessageRequestParams, CreateMessageResult>>,
    pub(super) samples_with_tools: bool,
    pub(super) form: Option<Handler<(String, Value), ElicitResult>>,
    pub(super) url: Option<Handler<(String, String), ElicitResult>>,
    pub(super) roots: Option<Handler<(), ListRootsResult>>,
    pub(super) handshake_revision: Revision,
    pub(super) notifications: broadcast::Sender<ServerNotification>,
}

async fn answer<Q, T>(handler: Option<&Handler<Q, T>>, question: Q) -> Answer<T> {
    let undeclared =
        || ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "this client did not declare that", None);
    handler.ok_or_else(undeclared)?(question).await
}

impl Handlers {
    fn publish(&self, notification: impl Into<ServerNotification>) {
        // Nobody may be listening.
        drop(self.notifications.send(notification.into()));
    }
}

type Context = RequestContext<RoleClient>;
type Notified = NotificationContext<RoleClient>;

impl ClientHandler for Handlers {
    fn get_info(&self) -> InitializeRequestParams {
        let handled = [
            (Capability::Sampling, self.sampling.is_some()),
            (Capability::SamplingTools, self.samples_with_tools),
            (Capability::Elicitation, self.form.is_some()),
            (Capability::UrlElicitation, self.url.is_some()),
            (Capability::Roots, self.roots.is_some()),
        ];
        // Where `elicitation` has no modes, declaring the URL mode would declare forms.
        let is_declared = |it: &(Capability, bool)| it.1 && it.0.exists_in(self.handshake_revision);
        let declared: Vec<Capability> =
            handled.into_iter().filter(is_declared).map(|it| it.0).collect();
        let capabilities = serde_json::from_value(Declaration::of(&declared).to_json())
            .expect("it is well formed");
        InitializeRequestParams::new(capabilities, self.info.clone())
            .with_protocol_version(protocol_version(self.handshake_revision))
    }

    async fn create_message(
        &self,
        params: CreateMessageRequestParams,
        _: Context,
    ) -> Answer<CreateMessageResult> {
        answer(self.sampling.as_ref(), params).await
    }

    async fn list_roots(&self, _: Context) -> Answer<ListRootsResult> {
        answer(self.roots.as_ref(), ()).await
    }

    async fn create_elicitation(
        &self,
        params: ElicitRequestParams,
        _: Context,
    ) -> Answer<ElicitResult> {
        match params {
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
                answer(self.form.as_ref(), (message, json!(requested_schema))).await
            }
            ElicitRequestParams::UrlElicitationParams { message, url, .. } => {
                answer(self.url.as_ref(), (message, url)).await
            }
            _ => Err(ErrorData::invalid_params("this client does not know that mode", None)),
        }
    }

    async fn on_logging_message(&self, params: LoggingMessageNotificationParam, _: Notified) {
        self.publish(LoggingMessageNotification::new(params));
    }

    async fn on_resource_updated(&self, params: ResourceUpdatedNotificationParam, _: Notified) {
        self.publish(ResourceUpdatedNotification::new(params));
    }

    async fn on_tool_list_changed(&self, _: Notified) {
        self.publish(ToolListChangedNotification::default());
    }

    async fn on_prompt_list_changed(&self, _: Notified) {
        self.publish(PromptListChangedNotification::default());
    }

    async fn on_resource_list_changed(&self, _: Notified) {
        self.publish(ResourceListChangedNotification::default());
    }
}
