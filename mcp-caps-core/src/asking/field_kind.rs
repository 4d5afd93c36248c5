//! The kinds of field that a form has, and the options that suit each.

use serde_json::Number;

#[doc(hidden)]
#[derive(Clone)]
pub enum FieldKind {
    Text { format: Option<&'static str> },
    Integer { min: Option<Number>, max: Option<Number> },
    Number,
    Boolean,
    One(Vec<(String, Option<String>)>),
    Many(Vec<(String, Option<String>)>),
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`min` and `max` bound a number, and this field is a `{Self}`",
    note = "for text or a list, use `min_length` and `max_length`"
)]
pub trait Numeric {}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`min_length` and `max_length` bound text or a list, and this field is a `{Self}`",
    note = "for a number, use `min` and `max`"
)]
pub trait Lengthy {}

#[diagnostic::do_not_recommend]
impl Lengthy for String {}
#[diagnostic::do_not_recommend]
impl<T> Lengthy for Vec<T> {}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`format` describes a `String`, and this field is a `{Self}`"
)]
pub trait Textual {}

#[diagnostic::do_not_recommend]
impl Textual for String {}
