//! Proof, in a handler's signature, that the caller has a scope.

use std::{marker::PhantomData, sync::Arc};

use super::{
    CallCheckFirst, Checked, Error, Guard, Result, Standing,
    guard::Forgeable,
    param::{Lent, Params, PerCall},
};
use crate::{
    manifest::Role,
    vocabulary::{Implies, Scope},
};

/// The caller has the scope `S`, or one that implies it. `&Allowed<S>` requires that, and
/// `&Maybe<Allowed<S>>` must be checked.
///
/// Let the code that does the work take `&Allowed<S>` too: it then cannot be called unchecked.
pub struct Allowed<S, State = Checked> {
    /// Only a `Maybe` has it.
    standing: Option<Arc<Standing>>,
    scope: PhantomData<fn() -> (S, State)>,
}

/// The state in which the proof of the scope `S` can be used.
#[diagnostic::on_unimplemented(
    message = "the scope `{S}` is used without checking that the caller has it",
    label = "this needs an `Allowed<{S}>`, not a `Maybe<Allowed<{S}>>`",
    note = "use the proof that `check()` or `require()` returns, or take `&Allowed<{S}>` so that other callers are refused"
)]
pub trait Granted<S>: super::guard::sealed::Sealed {}

#[diagnostic::do_not_recommend]
impl<S> Granted<S> for Checked {}

impl<S: Scope> Allowed<S> {
    const PROOF: &'static Self = &Self { standing: None, scope: PhantomData };
}

impl<S: Scope, State> Allowed<S, State> {
    /// The proof of a scope that this one implies.
    pub fn implied<Narrower: Scope, Path>(&self) -> &Allowed<Narrower>
    where
        State: Granted<S>,
        S: Implies<Narrower, Path>,
    {
        Allowed::PROOF
    }

    #[doc(hidden)]
    #[allow(clippy::should_implement_trait, reason = "only a method's own bound gets our words")]
    pub fn clone(&self) -> Self
    where
        State: Forgeable,
    {
        unreachable!("nothing implements `Forgeable`")
    }
}

impl<S: Scope> Allowed<S, CallCheckFirst> {
    /// The proof, if the caller has the scope.
    pub fn check(&self) -> Option<&Allowed<S>> {
        self.require().ok()
    }

    /// The proof.
    ///
    /// # Errors
    ///
    /// The challenge that a handler which requires the scope would have given.
    pub fn require(&self) -> Result<&Allowed<S>> {
        let standing = self.standing.as_ref().expect("a `Maybe` is made with it");
        standing.prove(S::NAME).map(|()| Allowed::PROOF).map_err(Error::challenged)
    }
}

#[diagnostic::do_not_recommend]
impl<S> Guard for Allowed<S> {
    type Unchecked = Allowed<S, CallCheckFirst>;
}

impl<S: Scope> Lent for Allowed<S> {
    type Reach = PerCall;
    const ROLE: Role = Role::Scope { scope: &S::TYPE, required: true };

    fn for_call(_: &Params<'_>) -> Self {
        Self { standing: None, scope: PhantomData }
    }
}

impl<S: Scope> Lent for Allowed<S, CallCheckFirst> {
    type Reach = PerCall;
    const ROLE: Role = Role::Scope { scope: &S::TYPE, required: false };

    fn for_call(params: &Params<'_>) -> Self {
        Self { standing: Some(params.call().standing.clone()), scope: PhantomData }
    }
}
