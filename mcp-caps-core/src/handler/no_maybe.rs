//! `Maybe` of what is no guard. It has a type, which acts as the author expects it to, so that the
//! mistake is reported once, on the parameter.

#![allow(missing_docs)]

use std::{marker::PhantomData, ops::Deref};

use super::{
    Allowed, Caller, Cancellation, Guard, Log, Progress, PromptsChanged, ResourceUpdates,
    ResourcesChanged, Result, Session, ToolsChanged,
    param::{Lent, NotOptional, Params},
};
use crate::{manifest::Role, vocabulary::Scope};

pub struct NoMaybe<T>(PhantomData<fn() -> T>, std::convert::Infallible);

impl<T> NoMaybe<T> {
    pub fn check(&self) -> Option<&T> {
        match self.1 {}
    }

    pub fn require(&self) -> Result<&T> {
        match self.1 {}
    }
}

impl<T> Deref for NoMaybe<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self.1 {}
    }
}

impl<T: 'static> Lent for NoMaybe<T> {
    type Reach = NotOptional;
    const ROLE: Role = Role::Context;

    fn for_call(_: &Params<'_>) -> Self {
        unreachable!("it fits nowhere")
    }
}

macro_rules! without_maybe {
    ($($name:ty),*) => {$(
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl Guard for $name {
            type Unchecked = NoMaybe<Self>;
        }
    )*};
}

without_maybe!(
    Caller,
    Cancellation,
    Log,
    Progress,
    PromptsChanged,
    ResourceUpdates,
    ResourcesChanged,
    Session,
    ToolsChanged
);

#[doc(hidden)]
#[diagnostic::do_not_recommend]
impl<S: Scope> Guard for S {
    type Unchecked = NoMaybe<Allowed<S>>;
}
