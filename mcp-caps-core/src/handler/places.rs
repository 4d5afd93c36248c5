//! Where each sort of parameter may stand. Each rule is a trait, so that each has its own message.

#![allow(missing_docs)]

use super::param::{
    Argument, Borrowed, ByReference, ByValue, InOption, Marker, Notifier, Owned, Param, PerCall,
    Sort,
};
use crate::manifest::{Parameter, Rules};

type Taken = Argument<Owned>;
type Text = Argument<Borrowed>;
type Guard = ByReference<PerCall>;
type Handle = ByReference<Notifier>;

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
    TakenByReference holds for Taken, Text, Guard, Handle, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a guard or a handle cannot be taken as an `Option`",
        label = "write `&Maybe<G>` for an optional guard `G`",
        note = "`check()` on a `Maybe` gives the `Option`; a handle such as `&Log` is always there"
    )]
    TakenAsMaybe holds for Taken, Text, Guard, Handle, ByValue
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
    NeedsNoVariable holds for Guard, Handle, ByValue, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "this argument has no name",
        label = "the client sends arguments by name",
        note = "bind it to a name, or add `#[arg(flatten)]` to take a struct's fields as the arguments"
    )]
    NeedsNoName holds for Guard, Handle, ByValue, InOption
}

rule! {
    #[diagnostic::on_unimplemented(
        message = "a background job cannot take this",
        label = "it belongs to one call",
        note = "a job can take `&ToolsChanged`, `&PromptsChanged`, `&ResourcesChanged` and `&ResourceUpdates`"
    )]
    OutlivesCalls holds for Handle, ByValue, InOption
}

type Words = &'static str;

/// The row of an owned argument. It leaves the compiler no marker to infer.
pub const fn owned<T: Param<'static, Taken>>(name: Words, description: Words) -> Parameter {
    T::SORT.anywhere(name, description)
}

impl<T, M> Sort<T, M> {
    pub const fn hinted(self, _: Marker<M>) -> Self {
        self
    }

    pub const fn anywhere(self, name: Words, description: Words) -> Parameter
    where
        M: TakenByReference + TakenAsMaybe,
    {
        Parameter { name, description, role: self.0, flatten: false, rules: None }
    }

    pub const fn argument(self, name: Words, description: Words) -> Parameter
    where
        M: TakenByReference + TakenAsMaybe + SentByClient,
    {
        self.anywhere(name, description)
    }

    pub const fn beside_uri(self, name: Words, description: Words) -> Parameter
    where
        M: TakenByReference + TakenAsMaybe + NeedsNoVariable,
    {
        self.anywhere(name, description)
    }

    pub const fn unnamed(self, name: Words, description: Words) -> Parameter
    where
        M: TakenByReference + TakenAsMaybe + NeedsNoName,
    {
        self.anywhere(name, description)
    }

    pub const fn in_background(self, name: Words, description: Words) -> Parameter
    where
        M: TakenByReference + TakenAsMaybe + OutlivesCalls,
    {
        self.anywhere(name, description)
    }
}

#[doc(hidden)]
impl Parameter {
    pub const fn with_rules(self, rules: fn(&mut Rules)) -> Self {
        Self { rules: Some(rules), ..self }
    }

    pub const fn flattened(self) -> Self {
        Self { flatten: true, ..self }
    }
}
