//! The types that `#[server(expose(..))]` can name.

#![doc(hidden)]
#![allow(missing_docs)]

use std::error::Error;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be exposed, since it is not a standard error",
    note = "name a type that implements `std::error::Error`; for `anyhow::Error`, turn on the feature `anyhow` of mcp-caps"
)]
pub trait Exposable<M> {
    fn is(error: &(dyn Error + 'static)) -> bool;
}

#[diagnostic::do_not_recommend]
impl<E: Error + 'static> Exposable<()> for E {
    fn is(error: &(dyn Error + 'static)) -> bool {
        error.is::<E>()
    }
}

#[cfg(feature = "anyhow")]
#[diagnostic::do_not_recommend]
impl Exposable<Self> for anyhow::Error {
    fn is(error: &(dyn Error + 'static)) -> bool {
        error.is::<super::error::Chain>()
    }
}
