//! A client's handlers. What it declares follows from which of them it has.

use std::sync::{Arc, Mutex};

use rmcp::{
    RoleClient,
    model::*,
    service::{ClientLifecycleMode, serve_client_with_lifecycle},
    transport::{IntoTransport, TokioChildProcess},
};
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::{
    Client, ClientError, Result,
    handlers::{Answer, Handler, Handlers},
    link::Link,
};
use crate::{rmcp_bridge::protocol_version, vocabulary::Revision};

/// Sets up a [`Client`]. Each handler declares its capability, and answers in both eras.
pub struct ClientBuilder {
    handlers: Handlers,
    revision: Option<Revision>,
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

fn with_defaults(mut content: Value, schema: &Value) -> Value {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let (Some(content), Some(default)) = (content.as_object_mut(), field.get("default")) {
            content.entry(name).or_insert(default.clone());
        }
    }
    content
}

impl Client {
    /// Starts a client that declares nothing until it is given handlers.
    pub fn builder(name: impl Into<String>, version: impl Into<String>) -> ClientBuilder {
        ClientBuilder::new(name.into(), version.into())
    }
}

impl ClientBuilder {
    fn new(name: String, version: String) -> Self {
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
    /// schema, and gives the content, or `None` to decline. A field that it leaves out gets its default.
    #[must_use]
    pub fn on_form<F>(
        mut self,
        handler: impl Fn(String, Value) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Option<Value>> + Send + 'static,
    {
        self.handlers.form = boxed(move |(message, schema)| {
            let filling = handler(message, Value::clone(&schema));
            async move {
                let content = filling.await.map(|it| with_defaults(it, &schema));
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
        Ok(Client::new(link))
    }
}
