//! The handles that announce changes to every client that listens for them.

use std::sync::Arc;

use super::{
    Changed, Hub, Result,
    param::{AlsoInJobs, Lent, Params},
};
use crate::{
    manifest::{Kind, Role},
    vocabulary::Feature,
};

macro_rules! list_handles {
    ($($(#[$doc:meta])* $name:ident: $kind:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// A clone can outlive the call.
        #[derive(Clone)]
        pub struct $name {
            hub: Arc<Hub>,
            prefix: String,
        }

        impl $name {
            /// Tells the clients that listen to fetch the list again. A tool's `list` function is then run
            /// again too.
            pub fn notify(&self) {
                self.hub.announce(Changed::List(Kind::$kind), None);
            }

            /// Lists and serves a handler of this server again, for every client.
            ///
            /// # Errors
            ///
            /// If no handler of this kind has that name.
            pub fn enable(&self, name: &str) -> Result<()> {
                self.hub.switch(Kind::$kind, &format!("{}{name}", self.prefix), true)
            }

            /// Stops listing and serving a handler of this server, for every client.
            ///
            /// # Errors
            ///
            /// If no handler of this kind has that name.
            pub fn disable(&self, name: &str) -> Result<()> {
                self.hub.switch(Kind::$kind, &format!("{}{name}", self.prefix), false)
            }
        }

        impl Lent for $name {
            type Reach = AlsoInJobs;
            const ROLE: Role = Role::Feature(Feature::$name);

            fn for_call(params: &Params<'_>) -> Self {
                let call = params.call();
                Self { hub: call.hub.clone(), prefix: call.prefix.clone() }
            }
        }
    )*};
}

list_handles! {
    /// Announces a change to the list of tools. Taking it advertises `tools.listChanged`.
    ToolsChanged: Tool;
    /// Announces a change to the list of prompts. Taking it advertises `prompts.listChanged`.
    PromptsChanged: Prompt;
    /// Announces a change to the list of resources. Taking it advertises `resources.listChanged`.
    ResourcesChanged: Resource;
}

/// Announces that a resource's content changed. Taking it advertises `resources.subscribe`.
///
/// A clone can outlive the call.
#[derive(Clone)]
pub struct ResourceUpdates(Arc<Hub>);

impl ResourceUpdates {
    /// Tells the clients that subscribed to `uri`, however they percent-encoded it. That is everyone
    /// who could read it when they subscribed.
    pub fn notify(&self, uri: impl Into<String>) {
        self.0.announce(Changed::Resource(uri.into()), None);
    }

    /// Like [`notify`](Self::notify), for the caller with this id alone. Use it where one URI, such
    /// as `me://inbox`, is a different resource for each caller.
    pub fn notify_caller(&self, id: &str, uri: impl Into<String>) {
        self.0.announce(Changed::Resource(uri.into()), Some(id));
    }
}

impl Lent for ResourceUpdates {
    type Reach = AlsoInJobs;
    const ROLE: Role = Role::Feature(Feature::ResourceUpdates);

    fn for_call(params: &Params<'_>) -> Self {
        let call = params.call();
        Self(call.hub.clone())
    }
}
