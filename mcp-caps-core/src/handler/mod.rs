//! What a handler sees: its parameters, its results and its errors.

mod allowed;
mod call_state;
mod caller;
mod changes;
mod clearance;
mod content;
mod data;
mod error;
mod finite;
mod guard;
mod hook;
pub mod hook_params;
mod hub;
mod level;
mod mailbox;
mod notices;
mod origin;
mod output;
pub mod param;
mod param_rules;
mod produced;
mod session;
mod shim;
mod watching;

pub use allowed::{Allowed, Granted};
pub(crate) use call_state::CallState;
pub use caller::Caller;
pub use changes::{PromptsChanged, ResourceUpdates, ResourcesChanged, ToolsChanged};
pub(crate) use clearance::{Clearance, Standing};
pub use content::{Content, Message, Speaker};
pub use error::{Context, Error, ErrorKind, Result};
pub use guard::{
    Apps, CallCheckFirst, Checked, Elicitation, Extension, Guard, Maybe, Negotiated, Roots,
    Sampling, SamplingContext, SamplingTools, Tasks, UrlElicitation,
};
pub use hook::{Instance, Items, Typed};
pub(crate) use hub::{Changed, Hub, Interests, Listener};
pub use level::Level;
pub(crate) use mailbox::{Answers, Notice, Outcome, Question, Signal, Transcript};
pub use notices::{Log, Progress};
pub use origin::Root;
pub(crate) use origin::{Client, Origin, Sender};
pub use output::{Output, Reply};
#[doc(hidden)]
pub use param_rules::owned;
pub(crate) use produced::Data;
pub use produced::Produced;
pub use session::{Cancellation, Session};
pub use shim::{Borrowing, Conversion, Infallible, ProduceInfallible, Returns, Shim};
pub use watching::MayWatch;
