//! What a parameter is follows from its type. [`Param`] sorts it under an inferred marker, and
//! `param_rules` says whether that sort may stand where it does.

#![doc(hidden)]
#![allow(missing_docs)]

use std::{
    any::Any,
    marker::PhantomData,
    path::{Path, PathBuf},
    slice,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{CallState, Caller, Cancellation, FromCall, Session, ToolSpec, from_call::Builder};
use crate::manifest::{Role, Slot, State};

/// The values of one call, handed out in the order of the handler's parameters.
pub struct Params<'call> {
    pub(crate) state: &'call State,
    /// `None` for a handler that has nothing to say before its result.
    pub(crate) call: Option<&'call Arc<CallState>>,
    pub(crate) caller: Option<&'call Caller>,
    pub(crate) spec: Option<&'call ToolSpec>,
    pub(crate) slots: slice::IterMut<'call, Slot>,
}

const MISMATCH: &str = "a handler's row and its shim come from one signature";

impl<'call> Params<'call> {
    pub fn server<S: Any>(&self) -> &'call S {
        server(self.state)
    }

    pub fn owned<T: Any>(&mut self) -> T {
        match self.slot().take().map(<Box<dyn Any + Send>>::downcast) {
            Some(Ok(value)) => *value,
            _ => unreachable!("{MISMATCH}"),
        }
    }

    pub(super) fn call(&self) -> &'call Arc<CallState> {
        self.call.expect(MISMATCH)
    }

    pub(super) fn slot(&mut self) -> &'call mut Slot {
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
    note = "an argument is `&str`, `&Path` or an owned type that derives `Deserialize` and `JsonSchema`",
    note = "a guard or a handle is a shared reference, such as `&Sampling`, `&Maybe<Sampling>`, `&Caller`, `&Log`, or `&Allowed<S>` where `S` has `#[scope]`",
    note = "a type of your own that implements `FromCall` is taken as `&T` or `&mut T`"
)]
pub trait Param<'call, M>: Sized {
    const SORT: Sort<Self, M>;

    fn take(params: &mut Params<'call>) -> Self;

    fn take_hinted(params: &mut Params<'call>, _: Marker<M>) -> Self {
        Self::take(params)
    }
}

pub struct Sort<T, M>(pub(super) Role, PhantomData<fn() -> (T, M)>);

/// The compiler ignores lifetimes while it picks an impl, so `&str` also looks owned. `Hint::MARKER`
/// settles that case, as an inherent constant wins over a trait's, and leaves the others to inference.
pub struct Hint<T>(PhantomData<T>);

pub trait Inferred<M> {
    const MARKER: Marker<M> = Marker(PhantomData);
}

impl<T, M> Inferred<M> for Hint<T> {}

pub struct Marker<M>(PhantomData<M>);

/// A guard or a handle: made for one call, and lent to the handler.
pub trait Lent: Any + Send + Sync {
    /// [`PerCall`] or [`AlsoInJobs`].
    type Reach;
    const ROLE: Role;

    fn for_call(params: &Params<'_>) -> Self;
}

/// Makes a newtype over `Arc<CallState>` a parameter.
macro_rules! view_of_call {
    ($name:ident, $role:expr) => {
        view_of_call!($name, $role, PerCall);
    };
    ($name:ident, $role:expr, $reach:ident) => {
        impl $crate::handler::param::Lent for $name {
            type Reach = $crate::handler::param::$reach;
            const ROLE: Role = $role;

            fn for_call(params: &$crate::handler::param::Params<'_>) -> Self {
                let call = params.call();
                Self(call.clone())
            }
        }
    };
}
pub(super) use view_of_call;

view_of_call!(Session, Role::Session);
view_of_call!(Cancellation, Role::Context, AlsoInJobs);

pub struct Argument<Form>(Form);
pub struct Owned;
pub struct Borrowed;
pub struct ByReference<Reach>(Reach);
pub struct PerCall;
pub struct AlsoInJobs;
pub struct NotOptional;
pub struct ByValue;
pub struct InOption;
pub struct Own;

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Param<'_, Argument<Owned>> for T {
    const SORT: Sort<Self, Argument<Owned>> = Sort(Role::argument::<T>(), PhantomData);

    fn take(params: &mut Params<'_>) -> Self {
        params.owned()
    }
}

macro_rules! borrowed_arguments {
    ($($borrowed:ty = $lend:ident($owned:ty);)*) => {$(
        impl<'call> Hint<$borrowed> {
            pub const MARKER: Marker<Argument<Borrowed>> = Marker(PhantomData);
        }

        #[diagnostic::do_not_recommend]
        impl<'call> Param<'call, Argument<Borrowed>> for $borrowed {
            const SORT: Sort<Self, Argument<Borrowed>> = Sort(<$owned>::SORT.0, PhantomData);

            fn take(params: &mut Params<'call>) -> Self {
                Params::borrow::<$owned>(params.slot()).$lend()
            }
        }
    )*};
}

borrowed_arguments! {
    &'call str = as_str(String);
    &'call Path = as_path(PathBuf);
    Option<&'call str> = as_deref(Option<String>);
    Option<&'call Path> = as_deref(Option<PathBuf>);
}

#[diagnostic::do_not_recommend]
impl<'call, T: Lent> Param<'call, ByReference<T::Reach>> for &'call T {
    const SORT: Sort<Self, ByReference<T::Reach>> = Sort(T::ROLE, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        let slot = params.slot();
        *slot = Some(Box::new(T::for_call(params)));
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

#[diagnostic::do_not_recommend]
impl<'call> Param<'call, ByReference<PerCall>> for Option<&'call Caller> {
    const SORT: Sort<Self, ByReference<PerCall>> =
        Sort(Role::Caller { required: false }, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        params.slot();
        params.caller
    }
}

#[diagnostic::do_not_recommend]
impl<'call> Param<'call, ByReference<PerCall>> for &'call Caller {
    const SORT: Sort<Self, ByReference<PerCall>> =
        Sort(Role::Caller { required: true }, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        params.slot();
        params.caller.expect("a call with no caller is refused")
    }
}

#[diagnostic::do_not_recommend]
impl Param<'_, ByValue> for Caller {
    const SORT: Sort<Self, ByValue> = Sort(Role::Context, PhantomData);

    fn take(_: &mut Params<'_>) -> Self {
        unreachable!("`ByValue` fits nowhere")
    }
}

#[diagnostic::do_not_recommend]
impl<'call> Param<'call, ByReference<PerCall>> for &'call ToolSpec {
    const SORT: Sort<Self, ByReference<PerCall>> = Sort(Role::Spec, PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        params.slot();
        params.spec.expect("only a tool with `list` takes it")
    }
}

#[diagnostic::do_not_recommend]
impl<'call, T: FromCall> Param<'call, Own> for &'call T {
    const SORT: Sort<Self, Own> = Sort(Builder::role::<T>(), PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        Params::borrow(params.slot())
    }
}

#[diagnostic::do_not_recommend]
impl<'call, T: FromCall> Param<'call, Own> for &'call mut T {
    const SORT: Sort<Self, Own> = Sort(Builder::role::<T>(), PhantomData);

    fn take(params: &mut Params<'call>) -> Self {
        params.slot().as_mut().and_then(|it| it.downcast_mut()).expect(MISMATCH)
    }
}
