//! Asking the client: one API for questions, and the drivers that carry them.

mod ask;
mod digest;
mod elicit;
mod exchange;
mod field;
mod form;
pub(crate) mod live;
mod model_tool;
mod once;
mod replay;
mod roots;
mod run;
mod sampling;
mod seal;
mod suspend;
mod tasks;
mod url;
mod waiting;

pub use ask::Ask;
pub(crate) use digest::{Binding, hex_digest};
pub use elicit::{Confirmation, FormInquiry};
pub(crate) use exchange::{Exchange, InputRequired, Round};
pub use field::{Choice, FieldKind, FormField, Lengthy, Numeric, Textual};
pub use form::{Description, Field, Form, FormAnswers};
pub use model_tool::ModelTool;
pub use once::once;
pub(crate) use once::with_steps;
pub(crate) use replay::Replayer;
pub use roots::RootsInquiry;
pub(crate) use run::{Outcome, Run, released};
pub use sampling::{Completion, Include, Sampled};
pub(crate) use seal::{KEY_VARIABLE, Sealer};
pub(crate) use suspend::Suspended;
pub(crate) use tasks::{Conclude, TaskTable};
pub use url::{Opened, UrlInquiry};
pub(crate) use waiting::WaitingRoom;
