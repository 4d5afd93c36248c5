//! The parameters of a `list` or `complete` function. The macros see only its name, so they are
//! read from its type.

#![doc(hidden)]
#![allow(missing_docs)]

use std::any::Any;

use futures::future::BoxFuture;

use super::{
    Allowed, Call, Caller, Clearance, ErrorKind, FromCall, Result, Session, build_own,
    hook::{Items, Typed},
    param::{ByReference, Lent, Own, Param, Params, PerCall, server},
};
use crate::manifest::{Role, Slot, State};

pub type Hook<T> = for<'a> fn(HookInput<'a>) -> BoxFuture<'a, Result<Vec<T>>>;

pub struct HookInput<'a> {
    /// The function's own, and then those that it is mounted in.
    pub(crate) servers: &'a [&'a State],
    pub(crate) call: &'a Call,
    pub(crate) typed: &'a Typed,
    pub(crate) slots: &'a mut Vec<Slot>,
    pub(crate) has_seen_caller: &'a mut bool,
}

impl<'a> HookInput<'a> {
    pub fn server<S: Any>(&self) -> (&'a S,) {
        (server(self.servers[0]),)
    }

    pub fn run<T, M, Receiver, Args, F>(
        self,
        receiver: Receiver,
        function: F,
    ) -> BoxFuture<'a, Result<Vec<T>>>
    where
        T: Send + 'a,
        Receiver: Send + 'a,
        Args: HookParams<'a, T>,
        F: Function<Receiver, Args, Output: Items<'a, T, M>> + Send + 'a,
    {
        Box::pin(async move {
            let typed = self.typed;
            let Some(mut params) = self.prepare(Args::ROLES).await? else { return Ok(Vec::new()) };
            let gathering = function.apply(receiver, Args::take(&mut params, typed)).gather();
            gathering.await
        })
    }

    /// `None` if the caller is not allowed what the function takes. No challenge comes of that,
    /// since the manifest does not show it.
    async fn prepare(self, roles: &[Role]) -> Result<Option<Params<'a>>> {
        let Self { servers, call, slots, has_seen_caller, .. } = self;
        let (state, caller) = (call.state(), call.caller());
        *has_seen_caller = roles.iter().any(|it| it.sees_caller());
        if Clearance::of(roles.iter().copied()).admit(caller, &state.hub.implications).is_err() {
            return Ok(None);
        }
        slots.resize_with(roles.len(), || None);
        match build_own(roles, slots, servers, call).await {
            Err(error) if error.kind() == ErrorKind::NotAllowed => return Ok(None),
            built => built?,
        }
        Ok(Some(Params {
            state: servers[0],
            call: Some(state),
            caller,
            spec: None,
            slots: slots.iter_mut(),
        }))
    }
}

/// `T` is what the function gives: only a completer, which gives text, has something typed.
#[diagnostic::on_unimplemented(
    message = "a `list` or `complete` function cannot take `{Self}`",
    label = "this function has such a parameter",
    note = "it can take `&Caller`, `Option<&Caller>`, `&Allowed<S>`, `&Maybe<Allowed<S>>`, `&Session`, and a reference to a `FromCall` type",
    note = "a `complete` function can also take what was typed, as `&str` or `&Typed`"
)]
pub trait HookParam<'a, T> {
    const ROLE: Role;

    fn take(params: &mut Params<'a>, typed: &'a Typed) -> Self;
}

macro_rules! what_was_typed {
    ($($type:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a> HookParam<'a, String> for &'a $type {
            const ROLE: Role = Role::Context;

            fn take(params: &mut Params<'a>, typed: &'a Typed) -> Self {
                params.slot();
                typed
            }
        }
    )*};
}

what_was_typed!(str, Typed);

macro_rules! as_in_a_handler {
    ($([$($generics:tt)*] $type:ty as $marker:ty $(where $lent:ty)?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, T, $($generics)*> HookParam<'a, T> for $type $(where $lent: Lent<Reach = PerCall>)? {
            const ROLE: Role = <Self as Param<'a, $marker>>::SORT.0;

            fn take(params: &mut Params<'a>, _: &'a Typed) -> Self {
                <Self as Param<'a, $marker>>::take(params)
            }
        }
    )*};
}

as_in_a_handler! {
    [] &'a Caller as ByReference<PerCall>;
    [] Option<&'a Caller> as ByReference<PerCall>;
    [] &'a Session as ByReference<PerCall>;
    [O: FromCall] &'a O as Own;
    [O: FromCall] &'a mut O as Own;
    [S, Checked] &'a Allowed<S, Checked> as ByReference<PerCall> where Allowed<S, Checked>;
}

pub trait HookParams<'a, T> {
    const ROLES: &'static [Role];

    fn take(params: &mut Params<'a>, typed: &'a Typed) -> Self;
}

#[diagnostic::on_unimplemented(
    message = "this is not a function that `list` or `complete` can call",
    note = "a `Self::` function takes `&self` first, and any function has at most six more parameters"
)]
pub trait Function<Receiver, Args> {
    type Output;

    fn apply(self, receiver: Receiver, args: Args) -> Self::Output;
}

macro_rules! arities {
    ($(($($arg:ident: $type:ident),*))*) => {$(
        impl<'a, T, $($type: HookParam<'a, T>),*> HookParams<'a, T> for ($($type,)*) {
            const ROLES: &'static [Role] = &[$($type::ROLE),*];

            #[allow(clippy::unused_unit, reason = "for no parameters")]
            fn take(_params: &mut Params<'a>, _typed: &'a Typed) -> Self {
                ($($type::take(_params, _typed),)*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<Free: FnOnce($($type),*) -> R, R, $($type),*> Function<(), ($($type,)*)> for Free {
            type Output = R;

            fn apply(self, (): (), ($($arg,)*): ($($type,)*)) -> R {
                self($($arg),*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<Method: FnOnce(S, $($type),*) -> R, S, R, $($type),*> Function<(S,), ($($type,)*)> for Method {
            type Output = R;

            fn apply(self, (server,): (S,), ($($arg,)*): ($($type,)*)) -> R {
                self(server, $($arg),*)
            }
        }
    )*};
}

arities! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
}
