//! A resource's `subscribe` function, which stands in for a read when someone subscribes.

#![doc(hidden)]
#![allow(missing_docs)]

use futures::future::BoxFuture;

use super::{
    Error, Produced, Result,
    hook::{Awaited, Ready},
};

#[diagnostic::on_unimplemented(
    message = "a `subscribe` function must return a `bool`, not `{Self}`",
    note = "it can be async, and it can return the `bool` in a `Result`"
)]
pub trait MayWatch<'a, M> {
    /// What a read would have given: something, or nothing.
    fn settle(self) -> BoxFuture<'a, Result<Produced>>;
}

#[diagnostic::do_not_recommend]
impl<'a> MayWatch<'a, Ready> for bool {
    fn settle(self) -> BoxFuture<'a, Result<Produced>> {
        Ok::<_, Error>(self).settle()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, E: Into<Error>> MayWatch<'a, Ready> for Result<bool, E> {
    fn settle(self) -> BoxFuture<'a, Result<Produced>> {
        let read = |may: bool| may.then(Produced::readable).unwrap_or_default();
        Box::pin(std::future::ready(self.map(read).map_err(Into::into)))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, F: Future<Output: MayWatch<'a, Ready>> + Send + 'a> MayWatch<'a, Awaited> for F {
    fn settle(self) -> BoxFuture<'a, Result<Produced>> {
        Box::pin(async move {
            let settling = self.await.settle();
            settling.await
        })
    }
}
