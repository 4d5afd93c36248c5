//! A client's handlers. What it declares follows from which of them it has.

use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::*,
    service::{
        ClientLifecycleMode, NotificationContext, RequestContext, serve_client_with_lifecycle,
    },
    transport::{IntoTransport, TokioChildProcess},
};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::{Client, ClientError, Link, Result, guards::Guards};
use crate::{
    serving::protocol_version,
    vocabulary::{Capability, Declaration, Revision},
};

type Answer<T> = std::result::Result<T, ErrorData>;
type Handler<Q, T> = Box<dyn Fn(Q) -> BoxFuture<'static, Answer<T>> + Send + Sync>;

/// Sets up a [`Client`]. Each handler declares its capability, and answers in both eras.
pub struct ClientBuilder {
    handlers: Handlers,
    revision: Option<Revision>,
}

pub(super) struct Handlers {
    info: Implementation,
    sampling: Option<Handler<CreateMessageRequestParams, CreateMessageResult>>,
    samples_with_tools: bool,
    form: Option<Handler<(String, Value), ElicitResult>>,
    url: Option<Handler<(String, String), ElicitResult>>,
    roots: Option<Handler<(), ListRootsResult>>,
    handshake_revision: Revision,
    pub(super) notifications: broadcast::Sender<ServerNotification>,
}

fn boxed<Q, T, F: Future<Output = Answer<T>> + Send + 'static>(
    handler: impl Fn(Q) -> F + Send + Sync + 'static,
) -> Option<Handler<Q, T>> {
    Some(Box::new(move |question| Box::pin(handler(question))))
}

fn elicited(is_accepted: bool) -> ElicitResult {
    ElicitResult::new(if is_accepted {
        ElicitationAction::Accept
    } else {
        ElicitationAction::Decline
    })
}

impl ClientBuilder {
    pub(super) fn new(name: String, version: String) -> Self {
        let handlers = Handlers {
            info: Implementation::new(name, version),
            sampling: None,
            samples_with_tools: false,
            form: None,
            url: None,
            roots: None,
            handshake_revision: Revision::V2025_11_25,
            notifications: broadcast::channel(1024).0,
        };
        Self { handlers, revision: None }
    }

    /// Asks for this revision. By default it tries 2026-07-28, and then a handshake.
    #[must_use]
    pub fn revision(self, revision: Revision) -> Self {
        Self { revision: Some(revision), ..self }
    }

    /// Answers sampling requests, and so declares `sampling`.
    #[must_use]
    pub fn on_sampling<F>(
        mut self,
        handler: impl Fn(CreateMessageRequestParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Answer<CreateMessageResult>> + Send + 'static,
    {
        (self.handlers.sampling, self.handlers.samples_with_tools) = (boxed(handler), false);
        self
    }

    /// Like [`on_sampling`](Self::on_sampling), for a handler that also honours `tools`.
    #[must_use]
    pub fn on_sampling_with_tools<F>(
        mut self,
        handler: impl Fn(CreateMessageRequestParams) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Answer<CreateMessageResult>> + Send + 'static,
    {
        self = self.on_sampling(handler);
        self.handlers.samples_with_tools = true;
        self
    }

    /// Shows forms, and so declares `elicitation.form`. The handler gets the message and the form's
    /// schema, and gives the content, or `None` to decline.
    #[must_use]
    pub fn on_form<F>(
        mut self,
        handler: impl Fn(String, Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Option<Value>> + Send + 'static,
    {
        self.handlers.form = boxed(move |(message, schema)| {
            let filling = handler(message, schema);
            async move {
                let content = filling.await;
                let mut result = elicited(content.is_some());
                result.content = content;
                Ok(result)
            }
        });
        self
    }

    /// Opens pages, and so declares `elicitation.url`. The handler gets the message and the URL,
    /// and gives whether the person agreed.
    #[must_use]
    pub fn on_url<F>(
        mut self,
        handler: impl Fn(String, String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.handlers.url = boxed(move |(message, url)| {
            let agreeing = handler(message, url);
            async move { Ok(elicited(agreeing.await)) }
        });
        self
    }

    /// Lists roots as URIs, and so declares `roots`.
    #[must_use]
    pub fn on_roots<F>(mut self, handler: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Vec<String>> + Send + 'static,
    {
        self.handlers.roots = boxed(move |()| {
            let listing = handler();
            async move { Ok(ListRootsResult::new(listing.await.into_iter().map(Root::new).collect())) }
        });
        self
    }

    /// Starts a server as a child process, and connects to it on stdio.
    ///
    /// # Errors
    ///
    /// If it cannot be started, or no revision is agreed.
    pub async fn spawn(self, command: impl Into<tokio::process::Command>) -> Result<Client> {
        self.connect(
            TokioChildProcess::new(command.into())
                .map_err(|error| ClientError::Connect(error.into()))?,
        )
        .await
    }

    /// Connects over any rmcp transport, such as a pair of streams or its HTTP client.
    ///
    /// # Errors
    ///
    /// If no revision is agreed.
    pub async fn connect<E, A>(
        mut self,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Client>
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        let preferred_versions = vec![protocol_version(Revision::V2026_07_28)];
        let lifecycle = match self.revision {
            None => ClientLifecycleMode::Auto {
                preferred_versions,
                legacy_version: Some(protocol_version(Revision::V2025_11_25)),
            },
            Some(revision) if revision.has_handshake() => {
                self.handlers.handshake_revision = revision;
                ClientLifecycleMode::Initialize
            }
            Some(_) => ClientLifecycleMode::Discover { preferred_versions },
        };
        let connecting = serve_client_with_lifecycle(self.handlers, transport, lifecycle);
        let service = connecting.await.map_err(|error| ClientError::Connect(error.into()))?;
        let agreed = service.peer_info().and_then(|it| {
            Some((Revision::from_date(it.protocol_version.as_str())?, json!(it.capabilities)))
        });
        let (revision, advertised) = agreed
            .ok_or_else(|| ClientError::Connect("the server chose an unknown revision".into()))?;
        let link = Arc::new(Link { service, revision, advertised, log_level: Mutex::default() });
        Ok(Client { guards: Guards::new(&link), link })
    }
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
