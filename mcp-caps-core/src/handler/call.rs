//! A call, as middleware and parameters of the author's own see it.

use std::{any::Any, fmt, sync::Arc};

use futures::future::BoxFuture;
use serde_json::{Map, Value};

use super::{CallState, Caller, Produced, Result, Session};
use crate::manifest::{Handler, ToolOptions};

/// What a [`Call`] asks for. It displays as its method.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallKind {
    /// A call of a tool.
    Tool,
    /// A prompt.
    Prompt,
    /// A read of a resource.
    Resource,
    /// The completion of an argument.
    Completion,
    /// The check that someone who subscribes to a resource could read it.
    Subscription,
    /// A request of your own extension. [`Call::name`] is its method.
    Method,
    /// A notification of your own extension.
    Notification,
    /// The run of a `list` function. Only a [`FromCall`](super::FromCall) sees these.
    List,
}

impl CallKind {
    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Tool => "tools/call",
            Self::Prompt => "prompts/get",
            Self::Resource => "resources/read",
            Self::Completion => "completion/complete",
            Self::Subscription => "resources/subscribe",
            Self::Method => "method",
            Self::Notification => "notification",
            Self::List => "list",
        }
    }
}

impl fmt::Display for CallKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.method())
    }
}

/// All of a call that lies inside the layers.
pub(crate) type Rest = Box<dyn FnOnce(Call) -> BoxFuture<'static, Result<Produced>> + Send + Sync>;

/// One call of a handler.
pub struct Call {
    kind: CallKind,
    name: String,
    pub(crate) uri: Option<String>,
    pub(crate) arguments: Map<String, Value>,
    handler: Option<&'static Handler>,
    /// A run-time tool's can differ from its handler's.
    pub(crate) hints: Option<ToolOptions>,
    session: Session,
    values: Vec<Box<dyn Any + Send + Sync>>,
    pub(crate) rest: Option<Rest>,
}

impl Call {
    pub(crate) fn new(
        kind: CallKind,
        name: &str,
        handler: Option<&'static Handler>,
        state: Arc<CallState>,
    ) -> Self {
        let session = Session(state);
        Self {
            kind,
            name: name.into(),
            uri: None,
            arguments: Map::new(),
            handler,
            hints: handler.map(|it| *it.tool),
            session,
            values: Vec::new(),
            rest: None,
        }
    }

    pub(crate) fn state(&self) -> &Arc<CallState> {
        &self.session.0
    }

    /// What it asks for.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// The name of the tool, the prompt or the resource, with the prefix of any mount.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The URI that is read or subscribed to, as the client spelled it.
    pub fn uri(&self) -> Option<&str> {
        self.uri.as_deref()
    }

    /// The arguments, or the decoded variables of the URI. Those that are right are mended and have
    /// their declared names, as the handler will get them. Wrong ones are as the client sent them,
    /// and never reach the handler.
    pub fn arguments(&self) -> &Map<String, Value> {
        &self.arguments
    }

    /// Who is calling, if that is known.
    pub fn caller(&self) -> Option<&Caller> {
        self.session.caller()
    }

    /// The request's `_meta`.
    pub fn meta(&self) -> &Map<String, Value> {
        self.session.meta()
    }

    /// The client, what it negotiated, and the HTTP request.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The handler's row in the manifest. A mounted rmcp tool has none.
    pub fn handler(&self) -> Option<&'static Handler> {
        self.handler
    }

    /// Whether it calls a tool that is marked `read_only`, by its handler or its `ToolSpec`.
    pub fn is_read_only(&self) -> bool {
        self.hints.is_some_and(|it| it.read_only == Some(true))
    }

    /// Whether it calls a tool that is marked `destructive`, by its handler or its `ToolSpec`. A
    /// mounted rmcp tool counts as one.
    pub fn is_destructive(&self) -> bool {
        self.hints.is_none_or(|it| it.destructive == Some(true))
    }

    /// Carries a value on, to inner layers and to a [`FromCall`](super::FromCall).
    pub fn insert<T: Any + Send + Sync>(&mut self, value: T) {
        self.values.push(Box::new(value));
    }

    /// The value of this type that was inserted last.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.values.iter().rev().find_map(|it| it.downcast_ref())
    }
}

/// Arguments can be personal, so they stay out of logs.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("kind", &self.kind)
            .field("name", &self.name)
            .field("caller", &self.caller())
            .finish_non_exhaustive()
    }
}
