//! The one closure that the macros emit for a handler. All around it is generic over the return
//! type alone, so handlers that return the same type share its code.

use std::{any::Any, marker::PhantomData};

use futures::future::BoxFuture;
use schemars::{Schema, SchemaGenerator};

use super::{
    Error, Instance, Output, Produced, Result, ToolSpec, data::take_plain, hook_params::Hook,
    param::Params,
};
use crate::manifest::Code;

type Completers = &'static [(&'static str, Hook<String>)];

type Start = for<'call> fn(&mut Params<'call>) -> BoxFuture<'call, Result<Produced>>;

/// A body and its hooks. A row with no hooks holds its body alone, which compiles faster.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Shim {
    pub body: &'static dyn Body,
    pub completers: Completers,
    pub instances: Option<Hook<Instance>>,
    pub specs: Option<Hook<ToolSpec>>,
    /// Runs in place of the body to check a subscription.
    pub watching: Option<Start>,
}

impl Shim {
    pub const fn of(body: &'static dyn Body) -> Self {
        Self { body, completers: &[], instances: None, specs: None, watching: None }
    }

    pub const fn with_completers(self, completers: Completers) -> Self {
        Self { completers, ..self }
    }

    pub const fn with_instances(self, instances: Hook<Instance>) -> Self {
        Self { instances: Some(instances), ..self }
    }

    pub const fn with_specs(self, specs: Hook<ToolSpec>) -> Self {
        Self { specs: Some(specs), ..self }
    }

    pub const fn with_watching(self, watching: Start) -> Self {
        Self { watching: Some(watching), ..self }
    }
}

impl Code for Shim {
    fn output_schema(&self, generator: &mut SchemaGenerator) -> Option<Schema> {
        self.body.output_schema(generator)
    }

    fn has_completers(&self) -> bool {
        !self.completers.is_empty()
    }

    fn shim(&'static self) -> Box<dyn Any> {
        Box::new(*self)
    }
}

#[doc(hidden)]
pub trait Body: Code {
    /// Whether it is a plain `fn`, which may block its thread.
    fn is_plain(&self) -> bool;
    /// A plain `fn` runs at once, and an async one when the future is polled.
    fn start<'call>(&self, params: Params<'call>) -> BoxFuture<'call, Result<Produced>>;
}

type PlainFn<R> = for<'call> fn(&mut Params<'call>) -> R;
type AsyncFn<R> = for<'call> fn(&mut Params<'call>) -> Box<dyn Future<Output = R> + Send + 'call>;

enum Function<R> {
    Plain(PlainFn<R>),
    Async(AsyncFn<R>),
}

#[doc(hidden)]
pub struct Returning<R> {
    function: Function<R>,
    conversion: Conversion<R>,
}

/// How a return type reaches the client.
#[doc(hidden)]
pub struct Conversion<R> {
    produce: fn(R) -> Result<Produced>,
    schema: fn(&mut SchemaGenerator) -> Option<Schema>,
}

impl<R> Conversion<R> {
    /// For a handler whose result borrows. Its shim must convert the result itself, with
    /// [`Borrowing`], while what it borrows from is still there.
    pub const fn converted(self) -> Conversion<Result<Produced>> {
        Conversion { produce: std::convert::identity, schema: self.schema }
    }

    pub const fn plain(self, call: PlainFn<R>) -> Returning<R> {
        Returning { function: Function::Plain(call), conversion: self }
    }

    pub const fn future(self, call: AsyncFn<R>) -> Returning<R> {
        Returning { function: Function::Async(call), conversion: self }
    }
}

impl<R: 'static> Code for Returning<R> {
    fn output_schema(&self, generator: &mut SchemaGenerator) -> Option<Schema> {
        (self.conversion.schema)(generator)
    }

    fn has_completers(&self) -> bool {
        false
    }

    fn shim(&'static self) -> Box<dyn Any> {
        Box::new(Shim::of(self))
    }
}

impl<R: 'static> Body for Returning<R> {
    fn is_plain(&self) -> bool {
        matches!(self.function, Function::Plain(_))
    }

    fn start<'call>(&self, mut params: Params<'call>) -> BoxFuture<'call, Result<Produced>> {
        let produce = self.conversion.produce;
        match self.function {
            Function::Plain(call) => ready(produce(call(&mut params))),
            Function::Async(call) => {
                let future = Box::into_pin(call(&mut params));
                Box::pin(async move { produce(future.await) })
            }
        }
    }
}

fn ready<'call>(produced: Result<Produced>) -> BoxFuture<'call, Result<Produced>> {
    Box::pin(std::future::ready(produced))
}

/// `Returns::<R>::SHAPE` tells a `Result` from other types. No trait could: a `Result` can itself
/// be `Serialize`. An inherent constant, however, wins over a trait's.
#[doc(hidden)]
pub struct Returns<R>(PhantomData<R>);

impl<T, E> Returns<Result<T, E>> {
    pub const SHAPE: MayFail<T, E> = MayFail(PhantomData);
}

#[doc(hidden)]
pub trait Infallible<R> {
    const SHAPE: CannotFail<R> = CannotFail(PhantomData);
}

impl<R> Infallible<R> for Returns<R> {}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a handler cannot fail with `{Self}`",
    label = "its error type is not an error",
    note = "return `mcp_caps::Result<T>`, or an error type that implements `std::error::Error + Send + Sync`"
)]
pub trait Failure {
    fn into_error(self) -> Error;
}

#[diagnostic::do_not_recommend]
impl<E: Into<Error>> Failure for E {
    fn into_error(self) -> Error {
        self.into()
    }
}

#[doc(hidden)]
pub struct MayFail<T, E>(PhantomData<(T, E)>);

/// Lets a conversion name the result and the error as parameters of its own, each of which the
/// macros place on the tokens that an error should underline.
#[doc(hidden)]
pub trait Parts {
    type Success;
    type Failure;
}

#[doc(hidden)]
pub type Same<T> = T;

impl<T, E> Parts for MayFail<T, E> {
    type Success = T;
    type Failure = E;
}

impl<T> Parts for CannotFail<T> {
    type Success = T;
    type Failure = ();
}

impl<Success, Failing> MayFail<Success, Failing> {
    pub const fn conversion<T, E, M>(self) -> Conversion<Result<T, E>>
    where
        Self: Parts<Success = T, Failure = E>,
        T: Output<M> + 'static,
        E: Failure,
    {
        Conversion { produce: settle, schema: T::schema }
    }
}

fn settle<T: Output<M> + 'static, E: Failure, M>(result: Result<T, E>) -> Result<Produced> {
    produce_owned(result.map_err(E::into_error)?)
}

fn produce_owned<T: Output<M> + 'static, M>(mut value: T) -> Result<Produced> {
    take_plain(&mut value).map_or_else(|| value.produce(), |data| Ok(data.into()))
}

#[doc(hidden)]
pub struct CannotFail<T>(PhantomData<T>);

impl<Success> CannotFail<Success> {
    pub const fn conversion<T, E, M>(self) -> Conversion<T>
    where
        Self: Parts<Success = T, Failure = E>,
        T: Output<M> + 'static,
    {
        Conversion { produce: produce_owned, schema: T::schema }
    }
}

/// `Borrowing(result).produce()` tells a `Result` from other types, as [`Returns`] does.
#[doc(hidden)]
pub struct Borrowing<R>(pub R);

impl<T, E> Borrowing<Result<T, E>> {
    pub fn produce<M>(self) -> Result<Produced>
    where
        T: Output<M>,
        E: Failure,
    {
        self.0.map_err(E::into_error)?.produce()
    }
}

#[doc(hidden)]
pub trait ProduceInfallible<R>: Sized {
    fn produce<M>(self) -> Result<Produced>
    where
        R: Output<M>;
}

impl<R> ProduceInfallible<R> for Borrowing<R> {
    fn produce<M>(self) -> Result<Produced>
    where
        R: Output<M>,
    {
        self.0.produce()
    }
}
