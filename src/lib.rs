//! Model Context Protocol servers in which using a feature that was not negotiated does not compile.
//!
//! A handler's signature is its only declaration. It yields the input schema, the gate in front of
//! the handler, its row in [`Manifest`] and the capabilities that the server advertises.
//!
//! ```no_run
//! use mcp_caps::prelude::*;
//!
//! struct Greeter;
//!
//! #[server]
//! impl Greeter {
//!     /// Greet someone, in verse where the client has a model.
//!     #[tool(read_only)]
//!     async fn greet(name: String, llm: &Maybe<Sampling>) -> Result<String> {
//!         match llm.check() {
//!             Some(llm) => llm.complete(format!("Greet {name} in a couplet")).await,
//!             None => Ok(format!("Hello, {name}!")),
//!         }
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     mcp_caps::run(Greeter)
//! }
//! ```
//!
//! Start with [`macro@server`], [`macro@tool`] and [`Maybe`]. The manual is in the package's `docs`
//! folder. Its README lists the Cargo features.

#[cfg(feature = "client")]
pub use mcp_caps_core::client;
#[cfg(feature = "http")]
pub use mcp_caps_core::transport::http::{HttpOptions, HttpService};
pub use mcp_caps_core::{
    Limits,
    asking::{Ask, Choice, Form, Include, ModelTool, Opened, Sampled, once},
    bail,
    cli::run,
    handler::{
        Allowed, Apps, CallCheckFirst, Caller, Cancellation, Checked, Content, Context,
        Elicitation, Error, ErrorKind, Extension, FromCall, Granted, Guard, Instance, Level, Log,
        Logger, Maybe, Message, Negotiated, Output, Progress, PromptsChanged, Reply,
        ResourceUpdates, ResourcesChanged, Result, Root, Roots, Sampling, SamplingContext,
        SamplingTools, Session, Speaker, Tasks, ToolSpec, ToolsChanged, Typed, UrlElicitation,
    },
    manifest::{Icon, Manifest, Serve, SetupError},
    middleware,
    server::{ServeError, Server},
    testing,
    vocabulary::{
        Capabilities, Capability, ClientProfile, Declaration, ExtensionId, ExtensionSettings,
        Implies, Negotiation, Revision, Scope, clients, negotiate,
    },
};
pub use mcp_caps_core::{rmcp, schemars, serde, serde_json, tokio, url};
pub use mcp_caps_derive::{
    Choice, Form, background, method, notification, prompt, resource, scope, server, tool,
};

/// What nearly every server uses.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Apps, Cancellation, Choice, Content, Context as _, Elicitation, Error, ErrorKind,
        Extension, Form, Log, Maybe, Message, Progress, PromptsChanged, Reply, ResourceUpdates,
        ResourcesChanged, Result, Roots, Sampling, SamplingContext, SamplingTools, Session, Tasks,
        ToolsChanged, UrlElicitation, background, bail, method, notification, once, prompt,
        resource, serde_json::json, server, tokio::try_join, tool,
    };
}

/// The rows of a [`Manifest`], its saved form, and the reports made from it.
pub mod manifest {
    pub use mcp_caps_core::{
        manifest::{
            Change, ClientReport, Compatibility, Diff, Driver, FileError, Handler, HandlerRecord,
            Kind, SavedManifest, ScopeRecord, Verdict,
        },
        vocabulary::{ExtensionType, Feature, Need},
    };
}

/// The kinds of question that an [`Ask`] can be. You rarely name them.
pub mod question {
    pub use mcp_caps_core::asking::{
        Completion, Confirmation, FormInquiry, RootsInquiry, UrlInquiry,
    };
}

/// What the macros' output refers to. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use std::{
        boxed::Box,
        option::Option::{self, None, Some},
        result::Result::Ok,
        vec::Vec,
    };

    pub use mcp_caps_core::{
        asking::{Choice, Description, Form, FormAnswers, FormField},
        handler::{
            Borrowing, Conversion, Exposable, Infallible, MayWatch, ProduceInfallible, Result,
            Returns, Same, Shim, owned,
            param::{Hint, Inferred, Param, server},
        },
        manifest::{
            Handler, Icon, Kind, Manifest, Mount, Parameter, Part, Piece, ResourceOptions, Role,
            Ruled, Serve, SkillFile, Template, ToolOptions, UnknownType, Variable,
        },
        rmcp_bridge::{RouterSource, erase_router},
        vocabulary::{ExtensionType, Implies, Scope, ScopeType, Through},
    };
}

/// Compiles and runs every example of the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$condition:meta])* $name:ident: $file:literal,)*) => {$(
            $(#[$condition])*
            #[doc = include_str!(concat!("../", $file))]
            mod $name {}
        )*};
    }

    pages! {
        readme: "README.md",
        first_server: "docs/first-server.md",
        guards: "docs/guards.md",
        asking: "docs/asking.md",
        arguments: "docs/arguments.md",
        results: "docs/results.md",
        resources: "docs/resources.md",
        server_features: "docs/server-features.md",
        extensions: "docs/extensions.md",
        #[cfg(feature = "skills")]
        skills: "docs/skills.md",
        compile_errors: "docs/compile-errors.md",
        manifest: "docs/manifest.md",
        testing: "docs/testing.md",
        #[cfg(feature = "http")]
        http: "docs/http.md",
        deployment: "docs/deployment.md",
        callers: "docs/callers.md",
        middleware: "docs/middleware.md",
        telemetry: "docs/telemetry.md",
        run_time_tools: "docs/run-time-tools.md",
        limits: "docs/limits.md",
        migrating: "docs/migrating-from-rmcp.md",
        #[cfg(feature = "client")]
        client: "docs/client.md",
    }
}
