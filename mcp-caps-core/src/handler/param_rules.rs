//! Where each sort of parameter may stand. Each rule is a trait, so that each has its own message.

#![allow(missing_docs)]

use super::param::{
    AlsoInJobs, Argument, Borrowed, ByReference, ByValue, InOption, Marker, NotOptional, Own,
    Owned, Param, PerCall, Sort,
};
use crate::{manifest::Role, vocabulary::Need};

type Taken = Argument<Owned>;
type Text = Argument<Borrowed>;
type Guard = ByReference<PerCall>;
type Handle = ByReference<AlsoInJobs>;
type NoMaybe = ByReference<NotOptional>;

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
    TakenByReference holds for Taken, Text, Guard, Handle, Own, InOption, NoMaybe
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a guard or a handle cannot be taken as an `Option`",
        label = "write `&Maybe<G>` for an optional guard `G`",
        note = "`check()` on a `Maybe` gives the `Option`; a handle such as `&Log` is always there"
    )]
    TakenAsMaybe holds for Taken, Text, Guard, Handle, Own, ByValue, NoMaybe
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "only a guard has a `Maybe`",
        label = "what is inside is no guard",
        note = "a handle such as `&Log` or `&Progress` is always there, and is silent unless the client opted in: remove `Maybe`",
        note = "for a caller, write `Option<&Caller>`, and for a scope `S`, `&Maybe<Allowed<S>>`"
    )]
    MaybeOfGuard holds for Taken, Text, Guard, Handle, Own, ByValue, InOption
}

// The three misuses above pass the rules below, so that one mistake is one error.

rule! {
    #[diagnostic::on_unimplemented(
        message = "a guard or a handle is not an argument",
        label = "the client does not send this",
        note = "only an argument can be a variable of a URI or have `#[arg(..)]`"
    )]
    SentByClient holds for Taken, Text, ByValue, InOption, NoMaybe
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "this argument is not a variable of the resource's URI",
        label = "nothing would fill it",
        note = "add its name to the URI, as `{{name}}` or `{{?name}}`, or remove the parameter"
    )]
    NeedsNoVariable holds for Guard, Handle, Own, ByValue, InOption, NoMaybe
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "this argument has no name",
        label = "the client sends arguments by name",
        note = "bind it to a name, or add `#[arg(flatten)]` to take a struct's fields as the arguments"
    )]
    NeedsNoName holds for Guard, Handle, Own, ByValue, InOption, NoMaybe
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a background job cannot take this",
        label = "it belongs to one call",
        note = "a job can take `&Cancellation`, `&ToolsChanged`, `&PromptsChanged`, `&ResourcesChanged` and `&ResourceUpdates`"
    )]
    OutlivesCalls holds for Handle, ByValue, InOption, NoMaybe
}

/// The role of an owned argument. It leaves the compiler no marker to infer.
pub const fn owned<T: Param<'static, Taken>>() -> Role {
    T::SORT.0
}

impl<T, M> Sort<T, M> {
    #[track_caller]
    const fn role(self) -> Role {
        if let Role::Guard { need: Need::Extension(extension), .. } = self.0 {
            extension.checked();
        }
        self.0
    }

    pub const fn hinted(self, _: Marker<M>) -> Self {
        self
    }

    #[track_caller]
    pub const fn anywhere(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + MaybeOfGuard,
    {
        self.role()
    }

    pub const fn argument(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + MaybeOfGuard + SentByClient,
    {
        self.role()
    }

    #[track_caller]
    pub const fn beside_uri(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + MaybeOfGuard + NeedsNoVariable,
    {
        self.role()
    }

    #[track_caller]
    pub const fn unnamed(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + MaybeOfGuard + NeedsNoName,
    {
        self.role()
    }

    pub const fn in_background(self) -> Role
    where
        M: TakenByReference + TakenAsMaybe + MaybeOfGuard + OutlivesCalls,
    {
        self.role()
    }
}
