//! What a parameter is follows from its type. [`Param`] sorts it under an inferred marker, and
//! [`Fits`] says whether that sort may stand where it does.
//!
//! Each misuse has a trait that nothing implements, because a trait can carry only one message.

#![doc(hidden)]
#![allow(missing_docs)]

use std::{any::Any, marker::PhantomData, slice, sync::Arc};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::Call;
use crate::manifest::{ArgumentType, Parameter, Role, Rules, Slot, State};

/// The values of one call, handed out in the order of the handler's parameters.
pub struct Params<'call> {
    pub(crate) state: &'call State,
    /// `None` for a handler that takes arguments alone.
    pub(crate) call: Option<&'call Arc<Call>>,
    pub(crate) slots: slice::IterMut<'call, Slot>,
}

const MISMATCH: &str = "a handler's row and its shim come from one signature";

impl<'call> Params<'call> {
    pub fn server<S: Any>(&self) -> &'call S {
        server(self.state)
    }

    fn slot(&mut self) -> &'call mut Slot {
        self.slots.next().expect(MISMATCH)
    }

    fn borrow<T: Any>(slot: &'call Slot) -> &'call T {
        slot.as_ref().and_then(|it| it.downcast_ref()).expect(MISMATCH)
    }
}

pub fn server<S: Any>(state: &State) -> &S {
    state.downcast_ref().expect("a server's state has the type of its `#[server]` block")
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a handler's parameter",
    label = "neither an argument nor a guard",
    note = "an argument is `&str` or an owned type that derives `Deserialize` and `JsonSchema`",
    note = "a guard or a handle is a shared reference, such as `&Sampling`, `&Maybe<Sampling>` or `&Log`"
)]
pub trait Param<'call, M>: Sized {
    const SORT: Sort<Self, M>;

    fn take(params: &mut Params<'call>) -> Self;

    fn take_hinted(params: &mut Params<'call>, _: Marker<M>) -> Self {
        Self::take(params)
    }
}

pub struct Sort<T, M>(Role, PhantomData<fn() -> (T, M)>);

/// The compiler ignores lifetimes while it picks an impl, so `&str` also looks owned. `Hint::MARKER`
/// settles that case, as an inherent constant wins over a trait's, and leaves the others to inference.
pub struct Hint<T>(PhantomData<T>);

impl Hint<&str> {
    pub const MARKER: Marker<Argument<Borrowed>> = Marker(PhantomData);
}

impl Hint<Option<&str>> {
    pub const MARKER: Marker<Argument<Borrowed>> = Marker(PhantomData);
}

pub trait Inferred<M> {
    const MARKER: Marker<M> = Marker(PhantomData);
}

impl<T, M> Inferred<M> for Hint<T> {}

pub struct Marker<M>(PhantomData<M>);

/// A guard or a handle: made for one call, and lent to the handler.
pub trait Lent: Any + Send + Sync {
    /// [`PerCall`] or [`Notifier`].
    type Reach;
    const ROLE: Role;

    fn for_call(call: &Arc<Call>) -> Self;
}

pub struct Argument<Form>(Form);
pub struct Owned;
pub struct Borrowed;
pub struct ByReference<Reach>(Reach);
pub struct PerCall;
pub struct Notifier;
pub struct ByValue;
pub struct InOption;

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Param<'_, Argument<Owned>> for T {
    const SORT: Sort<Self, Argument<Owned>> =
        Sort(Role::Argument(&ArgumentType::of::<T>()), PhantomData);

    fn take(params: &mut Params<'_>) -> Self {
        match params.slot().take().map(<Box<dyn Any + Send>>::downcast) {
            Some(Ok(value)) => *value,
            _ => unreachable!("{MISMATCH}"),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<'call> Param<'call, Argument<Borrowed>> for &'call str {
    const SORT: Sort<Self, Argument<Borrowed>> = Sort(String::SORT.0, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        Params::borrow::<String>(params.slot())
    }
}

#[diagnostic::do_not_recommend]
impl<'call> Param<'call, Argument<Borrowed>> for Option<&'call str> {
    const SORT: Sort<Self, Argument<Borrowed>> = Sort(<Option<String>>::SORT.0, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        Params::borrow::<Option<String>>(params.slot()).as_deref()
    }
}

#[diagnostic::do_not_recommend]
impl<'call, T: Lent> Param<'call, ByReference<T::Reach>> for &'call T {
    const SORT: Sort<Self, ByReference<T::Reach>> = Sort(T::ROLE, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        let slot = params.slot();
        *slot = Some(Box::new(T::for_call(params.call.expect(MISMATCH))));
        Params::borrow(slot)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Lent> Param<'_, ByValue> for T {
    const SORT: Sort<Self, ByValue> = Sort(T::ROLE, PhantomData);

    fn take(_: &mut Params<'_>) -> Self {
        unreachable!("`ByValue` fits nowhere")
    }
}

#[diagnostic::do_not_recommend]
impl<T: Lent> Param<'_, InOption> for Option<&T> {
    const SORT: Sort<Self, InOption> = Sort(T::ROLE, PhantomData);

    fn take(_: &mut Params<'_>) -> Self {
        unreachable!("`InOption` fits nowhere")
    }
}

pub struct Anywhere;
/// A template variable, or a parameter with `#[arg(..)]`.
pub struct AsArgument;
/// A resource's parameter that its URI does not name.
pub struct BesideUri;
/// A parameter whose pattern is not a name.
pub struct Unnamed;
pub struct InBackground;

pub trait Fits<Place, T> {}

impl<F, T> Fits<Anywhere, T> for Argument<F> {}
impl<F, T> Fits<AsArgument, T> for Argument<F> {}
impl<F, T: NamedInUri> Fits<BesideUri, T> for Argument<F> {}
impl<F, T: NamedByPattern> Fits<Unnamed, T> for Argument<F> {}
impl<F, T: OutlivesCalls> Fits<InBackground, T> for Argument<F> {}
impl<R, T> Fits<Anywhere, T> for ByReference<R> {}
impl<R, T: SentByClient> Fits<AsArgument, T> for ByReference<R> {}
impl<R, T> Fits<BesideUri, T> for ByReference<R> {}
impl<R, T> Fits<Unnamed, T> for ByReference<R> {}
impl<T: OutlivesCalls> Fits<InBackground, T> for ByReference<PerCall> {}
impl<T> Fits<InBackground, T> for ByReference<Notifier> {}
impl<Place, T: TakenByReference> Fits<Place, T> for ByValue {}
impl<Place, T: TakenAsMaybe> Fits<Place, T> for InOption {}

#[diagnostic::on_unimplemented(
    message = "this argument is not a variable of the resource's URI",
    label = "nothing would fill it",
    note = "add its name to the URI, as `{{name}}` or `{{?name}}`, or remove the parameter"
)]
pub trait NamedInUri {}

#[diagnostic::on_unimplemented(
    message = "this argument has no name",
    label = "the client sends arguments by name",
    note = "bind it to a name, or add `#[arg(flatten)]` to take a struct's fields as the arguments"
)]
pub trait NamedByPattern {}

#[diagnostic::on_unimplemented(
    message = "a background job cannot take `{Self}`",
    label = "this belongs to one call",
    note = "it can take `&ToolsChanged`, `&PromptsChanged`, `&ResourcesChanged` and `&ResourceUpdates`"
)]
pub trait OutlivesCalls {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument",
    label = "the client does not send this",
    note = "only an argument can be a variable of a URI or have `#[arg(..)]`"
)]
pub trait SentByClient {}

#[diagnostic::on_unimplemented(
    message = "a guard or a handle cannot be taken by value",
    label = "add `&` before this type",
    note = "it is lent for one call, so that it cannot be kept"
)]
pub trait TakenByReference {}

#[diagnostic::on_unimplemented(
    message = "a guard or a handle cannot be taken as an `Option`",
    label = "write `&Maybe<G>` for an optional guard `G`",
    note = "`check()` on a `Maybe` gives the `Option`; a handle such as `&Log` is always there"
)]
pub trait TakenAsMaybe {}

impl<T, M> Sort<T, M> {
    pub const fn hinted(self, _: Marker<M>) -> Self {
        self
    }

    pub const fn row<Place>(self, name: &'static str, description: &'static str) -> Parameter
    where
        M: Fits<Place, T>,
    {
        Parameter { name, description, role: self.0, flatten: false, rules: None }
    }
}

impl Parameter {
    pub const fn with_rules(self, rules: fn(&mut Rules)) -> Self {
        Self { rules: Some(rules), ..self }
    }

    pub const fn flattened(self) -> Self {
        Self { flatten: true, ..self }
    }
}
