use std::{
    convert::Infallible,
    task::{Context, Poll},
};

use futures::{FutureExt, future::Map};
use tower_layer::Layer;
use tower_service::Service;

use super::{Next, Outcome};
use crate::handler::{Call, Result};

/// Makes a layer of an `async fn(Call, Next) -> Result<Outcome>`.
pub fn from_fn<F, Running>(function: F) -> FromFnLayer<F>
where
    F: Fn(Call, Next) -> Running + Clone + Send + Sync + 'static,
    Running: Future<Output = Result<Outcome>> + Send,
{
    FromFnLayer(function)
}

/// The layer that [`from_fn`] makes.
#[derive(Clone)]
pub struct FromFnLayer<F>(F);

/// The service that a [`FromFnLayer`] makes.
#[derive(Clone)]
pub struct FromFn<F>(F, Next);

impl<F: Clone, S> Layer<S> for FromFnLayer<F>
where
    S: Service<Call, Response = Result<Outcome>, Future: Send> + Clone + Send + Sync + 'static,
    S::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    type Service = FromFn<F>;

    fn layer(&self, inner: S) -> FromFn<F> {
        FromFn(self.0.clone(), Next::of(inner))
    }
}

impl<F: Fn(Call, Next) -> Running, Running: Future<Output = Result<Outcome>>> Service<Call>
    for FromFn<F>
{
    type Response = Result<Outcome>;
    type Error = Infallible;
    type Future = Map<Running, fn(Self::Response) -> Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: Call) -> Self::Future {
        self.0(call, self.1.clone()).map(Ok)
    }
}
