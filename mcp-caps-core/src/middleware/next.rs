use std::{
    convert::Infallible,
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use tower_service::Service;

use super::Outcome;
use crate::handler::{Call, Error, Result};

type Running = BoxFuture<'static, Result<Outcome>>;

/// The inner layers, and then the gate, the arguments and the handler. It is also the tower service
/// that a layer wraps.
#[derive(Clone)]
pub struct Next(Arc<dyn Fn(Call) -> Running + Send + Sync>);

impl Next {
    pub(crate) fn innermost() -> Self {
        Self(Arc::new(|mut call| {
            let rest = call.rest.take().expect("a call is run once, since it cannot be cloned");
            Box::pin(async move { rest(call).await.map(Outcome) })
        }))
    }

    pub(crate) fn of<S>(service: S) -> Self
    where
        S: Service<Call, Response = Result<Outcome>, Future: Send> + Clone + Send + Sync + 'static,
        S::Error: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        Self(Arc::new(move |call| {
            let (mut service, failed) =
                (service.clone(), |error: S::Error| Error::from(error.into()));
            Box::pin(async move {
                poll_fn(|cx| service.poll_ready(cx)).await.map_err(failed)?;
                service.call(call).await.map_err(failed)?
            })
        }))
    }

    /// Runs the call to its end.
    ///
    /// # Errors
    ///
    /// If it was refused, failed, timed out or was cancelled.
    pub async fn run(self, call: Call) -> Result<Outcome> {
        self.0(call).await
    }
}

impl Service<Call> for Next {
    type Response = Result<Outcome>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Result<Outcome>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: Call) -> Self::Future {
        let next = self.clone();
        Box::pin(async move { Ok(next.run(call).await) })
    }
}
