//! What a handler sees: its parameters, its results and its errors.

mod call;
mod changes;
mod content;
mod error;
mod finite;
mod guard;
mod hook;
mod mailbox;
mod notices;
mod origin;
mod output;
pub mod param;
mod places;
mod session;
mod shim;

pub(crate) use call::Call;
pub(crate) use changes::{Changed, Hub, Interests, Listener};
pub use changes::{PromptsChanged, ResourceUpdates, ResourcesChanged, ToolsChanged};
pub use content::{Content, Message, Speaker};
pub use error::{Context, Error, ErrorKind, Result};
pub use guard::{
    Apps, CallCheckFirst, Checked, Elicitation, Extension, Guard, Maybe, Negotiated, Roots,
    Sampling, SamplingContext, SamplingTools, Tasks, UrlElicitation,
};
pub use hook::{Hook, Instance, Items, Typed};
pub(crate) use mailbox::{Answers, Notice, Question, Signal, Transcript};
pub use notices::{Level, Log, Progress};
pub use origin::{Caller, Root};
pub(crate) use origin::{Client, Origin};
pub(crate) use output::{Data, json_text};
pub use output::{Output, Produced, Reply};
#[doc(hidden)]
pub use places::owned;
pub use session::{Cancellation, Session};
pub use shim::{Conversion, Infallible, Returns, Shim};
