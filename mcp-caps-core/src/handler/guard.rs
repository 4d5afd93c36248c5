//! Guards: proof, in a handler's signature, that a client capability was negotiated.
//!
//! A guard's state is a type parameter. Its methods exist in both states but are bounded by
//! [`Negotiated`], so that using an unchecked one fails with our words.

use std::{marker::PhantomData, sync::Arc};

use super::{
    CallState, Context, Error, Notice, Result,
    param::{Lent, Params, PerCall},
};
use crate::{
    manifest::Role,
    vocabulary::{Capability, ExtensionSettings, ExtensionType, Need},
};

/// The state of a guard whose capability was negotiated.
#[derive(Debug)]
pub enum Checked {}

/// The state of a [`Maybe`]. It is named for the fix, since the compiler prints it in errors.
#[derive(Debug)]
pub enum CallCheckFirst {}

/// The optional form of the guard `G`. `check()` or `require()` gives the guard itself.
pub type Maybe<G> = <G as Guard>::Unchecked;

/// A type that proves a capability.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a guard, so it has no `Maybe`",
    label = "remove `Maybe`",
    note = "an argument that can be left out is an `Option`"
)]
pub trait Guard {
    /// The same guard, before it is checked.
    type Unchecked;
}

/// The state in which the guard `G` can be used.
#[diagnostic::on_unimplemented(
    message = "`{G}` is used without checking that it was negotiated",
    label = "this needs a checked `{G}`, not a `Maybe<{G}>`",
    note = "use the guard that `check()` or `require()` returns: `if let Some(guard) = maybe.check() {{ .. }}`",
    note = "for a capability of the client's, a handler can take `&{G}` instead, and clients that lack it are then refused"
)]
pub trait Negotiated<G>: sealed::Sealed {}

#[diagnostic::do_not_recommend]
impl<G> Negotiated<G> for Checked {}

/// Nothing implements it. It gives our words to an attempt to copy or to deserialise a guard.
#[diagnostic::on_unimplemented(
    message = "a guard cannot be cloned or deserialised: it proves what one call negotiated",
    label = "take it as a parameter of the handler, and pass that reference on"
)]
pub trait Forgeable {}

pub(super) mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Checked {}
    impl Sealed for super::CallCheckFirst {}
}

macro_rules! guards {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<State = Checked> {
            pub(crate) call: Arc<CallState>,
            /// What `check()` lends.
            checked: Option<Box<$name>>,
            state: PhantomData<State>,
        }

        impl<State> $name<State> {
            #[doc(hidden)]
            #[allow(clippy::should_implement_trait, reason = "only a method's own bound gets our words")]
            pub fn clone(&self) -> Self
            where
                State: Forgeable,
            {
                unreachable!("nothing implements `Forgeable`")
            }
        }

        #[doc(hidden)]
        impl<'de, State: Forgeable> serde::Deserialize<'de> for $name<State> {
            fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
                unreachable!("nothing implements `Forgeable`")
            }
        }

        #[diagnostic::do_not_recommend]
        impl Guard for $name {
            type Unchecked = $name<CallCheckFirst>;
        }

        impl $name<CallCheckFirst> {
            /// The guard, if the capability was negotiated.
            pub fn check(&self) -> Option<&$name> {
                self.checked.as_deref().filter(|_| self.call.granted().contains(Capability::$name))
            }

            /// The guard.
            ///
            /// # Errors
            ///
            /// The refusal that a handler which requires the capability would have given.
            pub fn require(&self) -> Result<&$name> {
                self.check().ok_or_else(|| refusal(&self.call, Need::Capability(Capability::$name)))
            }
        }

        impl Lent for $name {
            type Reach = PerCall;
            const ROLE: Role = Role::Guard { need: Need::Capability(Capability::$name), required: true };

            fn for_call(params: &Params<'_>) -> Self {
                let call = params.call();
                Self { call: call.clone(), checked: None, state: PhantomData }
            }
        }

        impl Lent for $name<CallCheckFirst> {
            type Reach = PerCall;
            const ROLE: Role = Role::Guard { need: Need::Capability(Capability::$name), required: false };

            fn for_call(params: &Params<'_>) -> Self {
                let call = params.call();
                Self { call: call.clone(), checked: Some(Box::new(Lent::for_call(params))), state: PhantomData }
            }
        }
    )*};
}

guards! {
    /// The client's model can be asked: `sampling`.
    Sampling;
    /// The client's model can be offered tools: `sampling.tools`.
    SamplingTools;
    /// The client can add its context to a sampling request: `sampling.context`.
    SamplingContext;
    /// The person can be shown a form: `elicitation.form`.
    Elicitation;
    /// The person can be sent to a web page: `elicitation.url`.
    UrlElicitation;
    /// The client lists the places to work in: `roots`.
    Roots;
    /// The tool's call runs as a task, which the client polls: `io.modelcontextprotocol/tasks`.
    Tasks;
    /// The client shows a tool's `app`: `io.modelcontextprotocol/ui`.
    Apps;
}

fn refusal(call: &CallState, need: Need) -> Error {
    call.require(need).err().unwrap_or_else(|| Error::msg(format!("{need} was not negotiated")))
}

impl<State> Apps<State> {
    /// The kinds of app that the client can show.
    pub fn mime_types(&self) -> Vec<&str>
    where
        State: Negotiated<Apps>,
    {
        let settings =
            &self.call.origin.negotiation().declared()["extensions"][crate::vocabulary::APPS_ID];
        crate::schema::members(&settings["mimeTypes"]).iter().filter_map(|it| it.as_str()).collect()
    }
}

/// The client declared the extension `E`, with settings that parse.
pub struct Extension<E, State = Checked> {
    call: Arc<CallState>,
    settings: Option<E>,
    checked: Option<Box<Extension<E>>>,
    state: PhantomData<State>,
}

#[diagnostic::do_not_recommend]
impl<E: ExtensionSettings> Guard for Extension<E> {
    type Unchecked = Extension<E, CallCheckFirst>;
}

impl<E: ExtensionSettings, State> Extension<E, State> {
    const NEED: Need = Need::Extension(&ExtensionType::of::<E>());

    /// The settings in the request that began the call.
    pub fn settings(&self) -> &E
    where
        State: Negotiated<Extension<E>>,
    {
        self.settings.as_ref().expect("a call is refused unless its settings parse")
    }

    /// Sends the client one of this extension's notifications, as a log message would be sent.
    ///
    /// # Errors
    ///
    /// If `params` is not a JSON object.
    pub fn notify(&self, method: &'static str, params: impl serde::Serialize) -> Result<()>
    where
        State: Negotiated<Extension<E>>,
    {
        let params = serde_json::from_value(serde_json::to_value(params)?)
            .context("a notification's params must be an object")?;
        self.call.notify(Notice::Own(method, params, Self::NEED));
        Ok(())
    }
}

impl<E: ExtensionSettings> Extension<E, CallCheckFirst> {
    /// The guard, if the extension was declared and its settings parse.
    pub fn check(&self) -> Option<&Extension<E>> {
        self.checked.as_deref().filter(|it| it.settings.is_some())
    }

    /// The guard.
    ///
    /// # Errors
    ///
    /// The refusal that a handler which requires the extension would have given, with the reason
    /// if the settings do not parse.
    pub fn require(&self) -> Result<&Extension<E>> {
        self.check().ok_or_else(|| refusal(&self.call, Self::NEED))
    }
}

impl<E: ExtensionSettings> Lent for Extension<E> {
    type Reach = PerCall;
    const ROLE: Role = Role::Guard { need: Self::NEED, required: true };

    fn for_call(params: &Params<'_>) -> Self {
        let call = params.call();
        let declared = call.origin.negotiation().settings(E::ID);
        let settings = declared.and_then(|it| E::deserialize(&*it).ok());
        Self { call: call.clone(), settings, checked: None, state: PhantomData }
    }
}

impl<E: ExtensionSettings> Lent for Extension<E, CallCheckFirst> {
    type Reach = PerCall;
    const ROLE: Role = Role::Guard { need: Self::NEED, required: false };

    fn for_call(params: &Params<'_>) -> Self {
        let call = params.call();
        let checked = Some(Box::new(Lent::for_call(params)));
        Self { call: call.clone(), settings: None, checked, state: PhantomData }
    }
}
