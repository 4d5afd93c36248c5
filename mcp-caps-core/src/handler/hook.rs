//! The functions beside a handler: those that complete an argument, and those that list a
//! template's instances.

use std::{collections::HashMap, ops::Deref, time::SystemTime};

use futures::future::BoxFuture;

use super::{Error, Result};

/// What has been typed so far of the argument being completed. It dereferences to that text, so a
/// completer that needs no other argument can take `&str`.
#[derive(Debug, Default)]
pub struct Typed {
    pub(crate) text: String,
    pub(crate) arguments: HashMap<String, String>,
}

impl Typed {
    /// The value already chosen for another argument. Clients send these from 2025-06-18.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.arguments.get(name).map(String::as_str)
    }
}

impl Deref for Typed {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

/// One resource of a template, as listed to clients. Text or an integer converts into the instance
/// of a template with one variable.
#[derive(Debug, Clone)]
pub struct Instance {
    pub(crate) values: Vec<String>,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) mime: Option<String>,
    pub(crate) size: Option<u64>,
    pub(crate) modified: Option<SystemTime>,
}

impl Instance {
    /// The instance with these values for the template's variables, in their order. Optional ones
    /// at the end can be left out, and a list is its items with commas between.
    pub fn new(values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values = values.into_iter().map(|it| it.to_string()).collect();
        Self { values, title: None, description: None, mime: None, size: None, modified: None }
    }

    /// Gives it a title to show.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Describes it.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// States its media type, in place of the template's.
    #[must_use]
    pub fn mime(self, mime: impl Into<String>) -> Self {
        Self { mime: Some(mime.into()), ..self }
    }

    /// States its length in bytes.
    #[must_use]
    pub fn size(self, bytes: u64) -> Self {
        Self { size: Some(bytes), ..self }
    }

    /// States when it last changed.
    #[must_use]
    pub fn modified(self, time: SystemTime) -> Self {
        Self { modified: Some(time), ..self }
    }
}

macro_rules! instances_from {
    ($($value:ty),*) => {$(
        impl From<$value> for Instance {
            fn from(value: $value) -> Self {
                Self::new([value])
            }
        }
    )*};
}

instances_from!(String, &str, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "this function must return a `Vec` of `{T}`, not `{Self}`",
    note = "it can be async, and it can return the `Vec` in a `Result`; text will do for an `Instance`"
)]
pub trait Items<'a, T, M> {
    fn gather(self) -> BoxFuture<'a, Result<Vec<T>>>;
}

pub struct Ready;
pub struct Awaited;

#[diagnostic::do_not_recommend]
impl<'a, T: Send + 'a, U: Into<T>> Items<'a, T, Ready> for Vec<U> {
    fn gather(self) -> BoxFuture<'a, Result<Vec<T>>> {
        Ok::<_, Error>(self).gather()
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T: Send + 'a, U: Into<T>, E: Into<Error>> Items<'a, T, Ready> for Result<Vec<U>, E> {
    fn gather(self) -> BoxFuture<'a, Result<Vec<T>>> {
        let items = self.map(|items| items.into_iter().map(Into::into).collect());
        Box::pin(std::future::ready(items.map_err(Into::into)))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T, F: Future<Output: Items<'a, T, Ready>> + Send + 'a> Items<'a, T, Awaited> for F {
    fn gather(self) -> BoxFuture<'a, Result<Vec<T>>> {
        Box::pin(async move {
            let gathering = self.await.gather();
            gathering.await
        })
    }
}
