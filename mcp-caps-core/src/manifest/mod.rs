//! What a server declares, as `const` data, and all that can be derived from that alone.

mod advertised;
mod checks;
mod compatibility;
mod const_text;
mod diff;
mod document;
mod handler;
mod icon;
mod inputs;
mod outputs;
mod parameter;
mod scopes;
mod skill;
mod suits;
mod table;

use std::any::Any;

pub use compatibility::{ClientReport, Compatibility, Verdict};
pub use diff::{Change, Diff};
pub use document::{FileError, HandlerRecord, SavedManifest};
pub use handler::{Code, Driver, Handler, Kind, ResourceOptions, ToolOptions};
pub use icon::Icon;
pub(crate) use inputs::Inputs;
pub(crate) use outputs::{Carried, Outputs};
pub use parameter::{Argument, Parameter, Role, Rules, Slot};
pub(crate) use scopes::Implications;
pub use scopes::ScopeRecord;
pub use skill::SkillFile;
pub(crate) use skill::skill_digest;

#[doc(hidden)]
pub use suits::{Ruled, UnknownType};

pub use crate::uri::{Piece, Template, Variable};
use crate::vocabulary::{ExtensionType, ScopeType};

/// The value of a `#[server]` type, with the type erased.
#[doc(hidden)]
pub type State = dyn Any + Send + Sync;

/// Every handler of a server and what each needs. `#[server]` generates it as `T::MANIFEST`.
///
/// It serialises as a [`SavedManifest`].
#[derive(Clone, Copy)]
pub struct Manifest {
    /// The server's name.
    pub name: &'static str,
    /// The server's version.
    pub version: &'static str,
    /// The doc comment of its `#[server]` block. Empty if there is none.
    pub instructions: &'static str,
    #[doc(hidden)]
    pub title: Option<&'static str>,
    #[doc(hidden)]
    pub description: Option<&'static str>,
    #[doc(hidden)]
    pub website: Option<&'static str>,
    #[doc(hidden)]
    pub icons: &'static [Icon<'static>],
    #[doc(hidden)]
    pub groups: &'static [&'static [Handler]],
    #[doc(hidden)]
    pub mounts: &'static [Mount],
    #[doc(hidden)]
    pub extensions: &'static [ExtensionType],
    /// Scopes that no handler need take.
    #[doc(hidden)]
    pub scopes: &'static [ScopeType],
    #[doc(hidden)]
    pub initial_scopes: Option<&'static [ScopeType]>,
    /// Tests for the error types whose text the client may see.
    #[doc(hidden)]
    pub exposed: &'static [fn(&(dyn std::error::Error + 'static)) -> bool],
    /// A mounted rmcp router, which only `rmcp_bridge` can read.
    #[doc(hidden)]
    pub rmcp_tools: Option<&'static State>,
    /// Whether checks may pass over mounted rmcp routers.
    #[doc(hidden)]
    pub overlooks_rmcp_tools: bool,
}

/// A server inside another.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Mount {
    pub prefix: &'static str,
    pub manifest: &'static Manifest,
    pub state: fn(&State) -> &State,
}

/// A type with a `#[server]` block.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a server",
    label = "has no `#[server]` block",
    note = "put `#[server]` on the `impl` block that holds its handlers"
)]
pub trait Serve: Send + Sync + 'static {
    /// What it serves.
    const MANIFEST: Manifest;
}

/// Handlers that the server `S` can include: a free function, or a `#[server(part = ..)]` block.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be included in `{S}`",
    label = "not a handler of this server",
    note = "include a `#[tool]`, `#[resource]` or `#[prompt]` function, or a `#[server(part = ..)]` block of the same type"
)]
pub trait Part<S> {
    const HANDLERS: &'static [Handler];
}

/// A server as it stands within the outermost one.
#[derive(Clone)]
pub(crate) struct Section {
    /// What its handlers' names start with, separator included.
    pub(crate) prefix: String,
    pub(crate) manifest: Manifest,
    route: Vec<fn(&State) -> &State>,
}

impl Section {
    pub(crate) fn state<'a>(&self, outermost: &'a State) -> &'a State {
        self.route.iter().fold(outermost, |state, step| step(state))
    }

    /// Its own state, and then that of each server around it.
    pub(crate) fn states<'a>(&self, outermost: &'a State) -> Vec<&'a State> {
        let mut states = vec![outermost];
        self.route.iter().for_each(|step| states.insert(0, step(states[0])));
        states
    }

    pub(crate) fn handlers(&self) -> impl Iterator<Item = (String, &'static Handler)> {
        let handlers = self.manifest.groups.iter().copied().flatten();
        handlers.map(|it| {
            (format!("{}{}", if it.kind.takes_prefix() { &self.prefix } else { "" }, it.name), it)
        })
    }
}

impl Manifest {
    #[doc(hidden)]
    pub const BLANK: Self = Self {
        name: "",
        version: "",
        instructions: "",
        title: None,
        description: None,
        website: None,
        icons: &[],
        groups: &[],
        mounts: &[],
        extensions: &[],
        scopes: &[],
        initial_scopes: None,
        exposed: &[],
        rmcp_tools: None,
        overlooks_rmcp_tools: false,
    };

    /// Every handler under the name that clients see, mounted servers included.
    pub fn handlers(&self) -> Vec<(String, &'static Handler)> {
        self.sections().iter().flat_map(Section::handlers).collect()
    }

    /// This server, then every server mounted within it.
    pub(crate) fn sections(&self) -> Vec<Section> {
        let mut sections =
            vec![Section { prefix: String::new(), manifest: *self, route: Vec::new() }];
        for mount in self.mounts {
            sections.extend(mount.manifest.sections().into_iter().map(|mut section| {
                section.prefix = format!("{}_{}", mount.prefix, section.prefix);
                section.route.insert(0, mount.state);
                section
            }));
        }
        sections
    }
}

impl std::fmt::Debug for Manifest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Manifest").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A server that cannot be served as it is declared or configured.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);
