//! What a handler sees: its parameters, its results and its errors.

mod allowed;
#[cfg(feature = "redis")]
mod broadcast;
mod call;
mod call_state;
mod caller;
mod changes;
mod clearance;
mod clock;
mod content;
mod data;
mod error;
mod exposing;
mod finite;
mod from_call;
mod guard;
mod hook;
pub mod hook_params;
mod hub;
mod level;
mod listener;
mod mailbox;
mod no_maybe;
mod notices;
mod origin;
mod output;
pub mod param;
mod param_rules;
mod produced;
mod session;
mod shim;
#[cfg(feature = "skills")]
mod skill;
#[cfg(feature = "redis")]
mod stored;
mod tool_spec;
mod watching;

pub use allowed::{Allowed, Granted};
pub(crate) use call::Rest;
pub use call::{Call, CallKind};
pub(crate) use call_state::CallState;
pub use caller::Caller;
pub use changes::{PromptsChanged, ResourceUpdates, ResourcesChanged, ToolsChanged};
pub(crate) use clearance::{Clearance, Standing};
pub(crate) use content::timestamp;
pub use content::{Content, Message, Speaker};
pub(crate) use data::from_tool_result;
pub use error::{Context, Error, ErrorKind, Result};
pub use exposing::Exposable;
pub use from_call::FromCall;
pub(crate) use from_call::{build_own, check_own};
pub use guard::{
    Apps, CallCheckFirst, Checked, Elicitation, Extension, Guard, Maybe, Negotiated, Roots,
    Sampling, SamplingContext, SamplingTools, Tasks, UrlElicitation,
};
pub use hook::{Instance, Items, Typed};
pub(crate) use hub::Hub;
pub use level::Level;
pub(crate) use listener::{Changed, Interests, Listener, Subscription};
pub(crate) use mailbox::{Answers, Notice, Question, Returned, Signal, Transcript};
pub use notices::{Log, Logger, Progress};
pub use origin::Root;
pub(crate) use origin::{Client, Origin, Sender};
pub use output::{Output, Reply};
#[doc(hidden)]
pub use param_rules::owned;
pub(crate) use produced::Data;
pub use produced::Produced;
pub use session::{Cancellation, Session};
pub use shim::{Borrowing, Conversion, Infallible, ProduceInfallible, Returns, Same, Shim};
pub use tool_spec::ToolSpec;
pub use watching::MayWatch;
#[cfg(feature = "redis")]
pub(crate) use {
    broadcast::Broadcast,
    clearance::StoredClearance,
    mailbox::Checkpoint,
    stored::{StoredClient, StoredSender},
};
