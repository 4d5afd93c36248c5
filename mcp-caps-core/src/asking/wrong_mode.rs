//! Methods that exist only to say that one mode of elicitation was taken for the other.

use super::{Ask, Confirmation, Form, FormInquiry, Opened, UrlInquiry};
use crate::handler::{Elicitation, UrlElicitation};

impl<State> Elicitation<State> {
    #[doc(hidden)]
    pub fn open(&self, _: impl Into<String>, _: impl AsRef<str>) -> Ask<'_, UrlInquiry, Opened<'_>>
    where
        State: OpensPages,
    {
        unreachable!("nothing implements `OpensPages`")
    }
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`Elicitation` cannot open a URL",
    label = "it only shows forms",
    note = "take `&UrlElicitation` or `&Maybe<UrlElicitation>` as well: a client can have either without the other"
)]
pub trait OpensPages {}

impl<State> UrlElicitation<State> {
    #[doc(hidden)]
    pub fn form<T: Form>(&self, _: impl Into<String>) -> Ask<'_, FormInquiry, T>
    where
        State: ShowsForms,
    {
        unreachable!("nothing implements `ShowsForms`")
    }

    #[doc(hidden)]
    pub fn confirm(&self, _: impl Into<String>) -> Ask<'_, Confirmation, ()>
    where
        State: ShowsForms,
    {
        unreachable!("nothing implements `ShowsForms`")
    }
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`UrlElicitation` cannot show a form",
    label = "it only has `open`",
    note = "take `&Elicitation` or `&Maybe<Elicitation>` as well: a client can have either without the other"
)]
pub trait ShowsForms {}
