//! Asking the client: one API for questions, and the drivers that carry them.

mod ask;
pub(crate) mod drivers;
mod elicit;
mod field;
mod field_kind;
mod form;
mod model_tool;
mod once;
mod roots;
mod sampling;
mod url;
mod wrong_mode;

pub use ask::Ask;
pub(crate) use elicit::confirm;
pub use elicit::{Confirmation, FormInquiry};
pub use field::{Choice, FormField};
pub use field_kind::{FieldKind, Lengthy, Numeric, Textual};
pub use form::{Description, Field, Form, FormAnswers};
pub use model_tool::ModelTool;
pub use once::once;
pub(crate) use once::with_steps;
pub use roots::RootsInquiry;
pub use sampling::{Completion, Include, Sampled};
pub use url::{Opened, UrlInquiry};
