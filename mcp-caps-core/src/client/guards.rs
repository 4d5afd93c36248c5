//! Guards for what a server offers, on the same typestate as a handler's.

use std::{marker::PhantomData, sync::Arc};

use rmcp::model::*;
use serde_json::Value;

use super::{ClientError, Events, Result, link::Link};
use crate::{
    Lock,
    handler::{CallCheckFirst, Checked, Guard, Level, Maybe, Negotiated},
    vocabulary::{Feature, is_offered},
};

macro_rules! guards {
    ($($(#[$doc:meta])* $accessor:ident: $name:ident = $path:expr;)*) => {
        /// A connection to one server. Each thing that a server may offer is a [`Maybe`] guard.
        pub struct Client {
            pub(super) link: Arc<Link>,
            $($accessor: Maybe<$name>,)*
        }

        impl Client {
            pub(super) fn new(link: Arc<Link>) -> Self {
                Self {$($accessor: $name {
                    link: link.clone(),
                    checked: is_offered(link.revision, &link.advertised, $path)
                        .then(|| Box::new($name { link: link.clone(), checked: None, state: PhantomData })),
                    state: PhantomData,
                },)* link }
            }
        }

        $(
            $(#[$doc])*
            pub struct $name<State = Checked> {
                pub(super) link: Arc<Link>,
                checked: Option<Box<$name>>,
                state: PhantomData<State>,
            }

            #[diagnostic::do_not_recommend]
            impl Guard for $name {
                type Unchecked = $name<CallCheckFirst>;
            }

            impl $name<CallCheckFirst> {
                /// The guard, if the server offers this.
                pub fn check(&self) -> Option<&$name> {
                    self.checked.as_deref()
                }

                /// The guard.
                ///
                /// # Errors
                ///
                /// If the server does not offer this.
                pub fn require(&self) -> Result<&$name> {
                    self.check().ok_or(ClientError::NotNegotiated($path))
                }
            }

            impl Client {
                $(#[$doc])*
                pub fn $accessor(&self) -> &Maybe<$name> {
                    &self.$accessor
                }
            }
        )*
    };
}

guards! {
    /// The server has tools.
    tools: Tools = "tools";
    /// The server has resources.
    resources: Resources = "resources";
    /// The server has prompts.
    prompts: Prompts = "prompts";
    /// The server has skills.
    #[cfg_attr(not(feature = "skills"), allow(dead_code, reason = "its methods need that feature"))]
    skills: Skills = "extensions.io.modelcontextprotocol/skills";
    /// The server completes arguments.
    completions: Completions = "completions";
    /// The server sends log messages.
    logging: Logging = Feature::Logging.name();
    /// The server announces changes to single resources.
    subscriptions: Subscriptions = Feature::ResourceUpdates.name();
    /// The server announces changes to its list of tools.
    tool_list_changes: ToolListChanges = Feature::ToolsChanged.name();
    /// The server announces changes to its list of prompts.
    prompt_list_changes: PromptListChanges = Feature::PromptsChanged.name();
    /// The server announces changes to its list of resources.
    resource_list_changes: ResourceListChanges = Feature::ResourcesChanged.name();
}

/// A boxed future, because an `async fn` would report an unchecked guard three times.
pub(super) type Pending<'a, T> = futures::future::BoxFuture<'a, Result<T>>;

fn object(arguments: Value) -> Result<Option<JsonObject>> {
    match arguments {
        Value::Object(arguments) => Ok(Some(arguments)),
        Value::Null => Ok(None),
        _ => Err(ClientError::Arguments),
    }
}

impl<State> Tools<State> {
    /// Every tool, from all pages.
    pub fn list(&self) -> Pending<'_, Vec<Tool>>
    where
        State: Negotiated<Tools>,
    {
        let link = &self.link;
        Box::pin(async move { Ok(link.service.list_all_tools().await?) })
    }

    /// Calls a tool, answering its questions. A tool that fails gives a result with `is_error`.
    pub fn call(&self, name: impl Into<String>, arguments: Value) -> Pending<'_, CallToolResult>
    where
        State: Negotiated<Tools>,
    {
        let (link, mut params) = (&self.link, CallToolRequestParams::new(name.into()));
        Box::pin(async move {
            (params.arguments, params.meta) = (object(arguments)?, link.meta());
            Ok(link.service.call_tool(params).await?)
        })
    }
}

impl<State> Resources<State> {
    /// Every resource, from all pages.
    pub fn list(&self) -> Pending<'_, Vec<Resource>>
    where
        State: Negotiated<Resources>,
    {
        let link = &self.link;
        Box::pin(async move { Ok(link.service.list_all_resources().await?) })
    }

    /// Every template, from all pages.
    pub fn templates(&self) -> Pending<'_, Vec<ResourceTemplate>>
    where
        State: Negotiated<Resources>,
    {
        let link = &self.link;
        Box::pin(async move { Ok(link.service.list_all_resource_templates().await?) })
    }

    /// Reads a resource, answering its questions.
    pub fn read(&self, uri: impl Into<String>) -> Pending<'_, ReadResourceResult>
    where
        State: Negotiated<Resources>,
    {
        let (link, mut params) = (&self.link, ReadResourceRequestParams::new(uri));
        params.meta = link.meta();
        Box::pin(async move { Ok(link.service.read_resource(params).await?) })
    }
}

impl<State> Prompts<State> {
    /// Every prompt, from all pages.
    pub fn list(&self) -> Pending<'_, Vec<Prompt>>
    where
        State: Negotiated<Prompts>,
    {
        let link = &self.link;
        Box::pin(async move { Ok(link.service.list_all_prompts().await?) })
    }

    /// Gets a prompt, answering its questions.
    pub fn get(&self, name: impl Into<String>, arguments: Value) -> Pending<'_, GetPromptResult>
    where
        State: Negotiated<Prompts>,
    {
        let (link, mut params) = (&self.link, GetPromptRequestParams::new(name));
        Box::pin(async move {
            (params.arguments, params.meta) = (object(arguments)?, link.meta());
            Ok(link.service.get_prompt(params).await?)
        })
    }
}

impl<State> Completions<State> {
    /// Completes an argument of a prompt.
    pub fn for_prompt(&self, prompt: &str, argument: &str, typed: &str) -> Pending<'_, Vec<String>>
    where
        State: Negotiated<Completions>,
    {
        self.link.complete(Reference::for_prompt(prompt), ArgumentInfo::new(argument, typed))
    }

    /// Completes a variable of a template.
    pub fn for_template(
        &self,
        template: &str,
        variable: &str,
        typed: &str,
    ) -> Pending<'_, Vec<String>>
    where
        State: Negotiated<Completions>,
    {
        self.link.complete(Reference::for_resource(template), ArgumentInfo::new(variable, typed))
    }
}

impl Link {
    fn complete(&self, reference: Reference, argument: ArgumentInfo) -> Pending<'_, Vec<String>> {
        Box::pin(async move {
            Ok(self
                .service
                .complete(CompleteRequestParams::new(reference, argument))
                .await?
                .completion
                .values)
        })
    }
}

impl<State> Logging<State> {
    /// Asks for messages at `level` and above, from now on.
    pub fn listen(&self, level: Level) -> Pending<'_, Events<LoggingMessageNotificationParam>>
    where
        State: Negotiated<Logging>,
    {
        let link = &self.link;
        Box::pin(async move {
            let events = Events::on_connection(link, |notification| match notification {
                ServerNotification::LoggingMessageNotification(message) => Some(message.params),
                _ => None,
            });
            *link.log_level.locked() = Some(level);
            if link.revision.has_handshake() {
                let level = serde_json::from_value(serde_json::json!(level))
                    .expect("the levels are the protocol's");
                link.service.set_level(SetLevelRequestParams::new(level)).await?;
            }
            Ok(events)
        })
    }
}

impl<State> Subscriptions<State> {
    /// Gives an event each time the resource changes.
    pub fn watch(&self, uri: impl Into<String>) -> Pending<'_, Events<()>>
    where
        State: Negotiated<Subscriptions>,
    {
        let (link, uri) = (&self.link, uri.into());
        Box::pin(async move {
            let (filter, watched) =
                (SubscriptionFilter::builder().resource_subscription(&uri).build(), uri.clone());
            let is_watched = move |it| {
                matches!(it, ServerNotification::ResourceUpdatedNotification(it) if it.params.uri == watched).then_some(())
            };
            let events = Events::of_changes(link, filter, is_watched).await?;
            if link.revision.has_handshake() {
                link.service.subscribe(SubscribeRequestParams::new(uri)).await?;
            }
            Ok(events)
        })
    }
}

macro_rules! list_watchers {
    ($($name:ident: $flag:ident, $notification:ident;)*) => {$(
        impl<State> $name<State> {
            /// Gives an event each time the list changes.
            pub fn watch(&self) -> Pending<'_, Events<()>>
            where
                State: Negotiated<$name>,
            {
                let filter = SubscriptionFilter::builder().$flag().build();
                Box::pin(Events::of_changes(&self.link, filter, |it| matches!(it, ServerNotification::$notification(_)).then_some(())))
            }
        }
    )*};
}

list_watchers! {
    ToolListChanges: tools_list_changed, ToolListChangedNotification;
    PromptListChanges: prompts_list_changed, PromptListChangedNotification;
    ResourceListChanges: resources_list_changed, ResourceListChangedNotification;
}
