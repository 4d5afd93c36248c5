//! Parameters of the author's own.

use std::any::{Any, TypeId, type_name};

use futures::future::BoxFuture;

use super::{Call, Error, Result};
use crate::manifest::{Role, Slot, State};

/// A type of yours that is built for each call, such as a tenant or a database connection. A
/// handler, and its `list` and `complete` functions, take it as `&T` or `&mut T`.
pub trait FromCall: Sized + Send + 'static {
    /// The `#[server]` type that it is built from, or one that this is mounted in. `()` if it needs
    /// none.
    type Server: Send + Sync + 'static;

    /// Builds it, once the gate has passed and the arguments are known to be right.
    ///
    /// # Errors
    ///
    /// Any, which refuses the call.
    fn from_call(server: &Self::Server, call: &Call) -> impl Future<Output = Result<Self>> + Send;
}

type Built<'a> = BoxFuture<'a, Result<Box<dyn Any + Send>>>;

/// What a [`Role::Own`] holds.
pub(super) struct Builder {
    server: TypeId,
    names: fn() -> [&'static str; 2],
    build: for<'a> fn(&'a State, &'a Call) -> Built<'a>,
}

impl Builder {
    pub(super) const fn role<T: FromCall>() -> Role {
        Role::Own(
            &const {
                Self {
                    server: TypeId::of::<T::Server>(),
                    names: || [type_name::<T>(), type_name::<T::Server>()],
                    build: |server, call| {
                        let server = server.downcast_ref().expect("it was chosen by its type");
                        Box::pin(
                            async move { Ok(Box::new(T::from_call(server, call).await?) as _) },
                        )
                    },
                }
            },
        )
    }

    fn of(role: Role) -> Option<&'static Self> {
        let Role::Own(builder) = role else { return None };
        builder.downcast_ref()
    }

    fn server_among<'a>(&self, servers: &[&'a State]) -> Result<&'a State, String> {
        let mut candidates = servers.iter().copied().chain([&() as &State]);
        candidates.find(|it| Any::type_id(*it) == self.server).ok_or_else(|| {
            let [own, server] = (self.names)();
            format!("`{own}` is built from a `{server}`, which this server is not: change its `type Server`")
        })
    }
}

/// `servers` are the handler's own, and then those that it is mounted in.
pub(crate) fn check_own(
    roles: impl Iterator<Item = Role>,
    servers: &[&State],
) -> Result<(), String> {
    roles.filter_map(Builder::of).try_for_each(|it| it.server_among(servers).map(drop))
}

pub(crate) async fn build_own(
    roles: &[Role],
    slots: &mut [Slot],
    servers: &[&State],
    call: &Call,
) -> Result<()> {
    for (role, slot) in roles.iter().zip(slots) {
        if let Some(builder) = Builder::of(*role) {
            let server = builder.server_among(servers).map_err(Error::msg)?;
            *slot = Some((builder.build)(server, call).await?);
        }
    }
    Ok(())
}
