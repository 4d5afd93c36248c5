//! Where each sort of parameter may stand. Each rule is a trait, so that each has its own message.

#![allow(missing_docs)]

use super::param::{
    AlsoInJobs, Argument, Borrowed, ByReference, ByValue, InOption, Marker, Own, Owned, Param,
    PerCall, Sort,
};
use crate::manifest::Role;

type Taken = Argument<Owned>;
type Text = Argument<Borrowed>;
type Guard = ByReference<PerCall>;
type Handle = ByReference<AlsoInJobs>;

macro_rules! rule {
    ($(#[$message:meta])* $rule:ident holds for $($sort:ty),*) => {
        $(#[$message])*
        pub trait $rule {}
        $(
            #[diagnostic::do_not_recommend]
            impl $rule for $sort {}
        )*
    };
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a guard or a handle cannot be taken by value",
        label = "add `&` before this type",
        note = "it is lent for one call, so that it cannot be kept"
    )]
    TakenByReference holds for Taken, Text, Guard, Handle, Own, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a guard or a handle cannot be taken as an `Option`",
        label = "write `&Maybe<G>` for an optional guard `G`",
        note = "`check()` on a `Maybe` gives the `Option`; a handle such as `&Log` is always there"
    )]
    TakenAsMaybe holds for Taken, Text, Guard, Handle, Own, ByValue
}

// The two misuses above pass the rules below, so that one mistake is one error.

rule! {
    #[diagnostic::on_unimplemented(
        message = "a guard or a handle is not an argument",
        label = "the client does not send this",
        note = "only an argument can be a variable of a URI or have `#[arg(..)]`"
    )]
    SentByClient holds for Taken, Text, ByValue, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "this argument is not a variable of the resource's URI",
        label = "nothing would fill it",
        note = "add its name to the URI, as `{{name}}` or `{{?name}}`, or remove the parameter"
    )]
    NeedsNoVariable holds for Guard, Handle, Own, ByValue, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "this argument has no name",
        label = "the client sends arguments by name",
        note = "bind it to a name, or add `#[arg(flatten)]` to take a struct's fields as the arguments"
    )]
    NeedsNoName holds for Guard, Handle, Own, ByValue, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a background job cannot take this",
        label = "it belongs to one call",
        note = "a job can take `&Cancellation`, `&ToolsChanged`, `&PromptsChanged`, `&ResourcesChanged` and `&ResourceUpdates`"
    )]
    OutlivesCalls holds for Handle, ByValue, InOption
}

/// The role of an owned argument. It leaves the compiler no marker to infer.
pub const fn owned<T: Param<'static, Taken>>() -> Role {
    T::SORT.0
}

impl<T, M> Sort<T, M> {
    pub const fn hinted(self, _: Marker<M>) -> Self {
        self
    }

    pub const fn anywhere(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe,
    {
        self.0
    }

    pub const fn argument(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + SentByClient,
    {
        self.0
    }

    pub const fn beside_uri(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + NeedsNoVariable,
    {
        self.0
    }

    pub const fn unnamed(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + NeedsNoName,
    {
        self.0
    }

    pub const fn in_background(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + OutlivesCalls,
    {
        self.0
    }
}
