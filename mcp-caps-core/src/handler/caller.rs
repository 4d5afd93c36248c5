//! The identity behind a request.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
    time::SystemTime,
};

use serde_json::{Map, Value};

/// The authenticated identity behind a request. It comes from an OAuth token, from your own HTTP
/// middleware, which puts it in the request's extensions, or from `Server::local_caller`.
///
/// Waiting handlers, sealed state, tasks and sessions are bound to its id alone, and two callers
/// are equal if their ids are.
#[derive(Clone)]
pub struct Caller(Arc<Identity>);

#[derive(Clone)]
struct Identity {
    id: Arc<str>,
    scopes: Vec<String>,
    claims: Map<String, Value>,
    expiry: Option<SystemTime>,
}

impl Caller {
    /// The caller with this id, which must be stable and unique to them.
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self(Arc::new(Identity {
            id: id.into(),
            scopes: Vec::new(),
            claims: Map::new(),
            expiry: None,
        }))
    }

    /// Grants these scopes too.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.0).scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Adds facts about the caller, for [`claim`](Self::claim) to read.
    #[must_use]
    pub fn with_claims(
        mut self,
        claims: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Self {
        let claims = claims.into_iter().map(|(name, value)| (name.into(), value.into()));
        Arc::make_mut(&mut self.0).claims.extend(claims);
        self
    }

    /// Says when their credentials expire. The streams on which they hear of changes end then.
    #[must_use]
    pub fn with_expiry(mut self, expiry: SystemTime) -> Self {
        Arc::make_mut(&mut self.0).expiry = Some(expiry);
        self
    }

    /// The id. From a token, it is `sub`.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The scopes as they were granted, without those that they imply. To act on one, take
    /// [`Allowed`](super::Allowed).
    pub fn scopes(&self) -> &[String] {
        &self.0.scopes
    }

    /// One claim of their token, such as `email`.
    pub fn claim(&self, name: &str) -> Option<&Value> {
        self.0.claims.get(name)
    }

    /// Every claim of their token.
    pub fn claims(&self) -> &Map<String, Value> {
        &self.0.claims
    }

    /// When their credentials expire, if that is known.
    pub fn expiry(&self) -> Option<SystemTime> {
        self.0.expiry
    }

    pub(super) fn shared_id(&self) -> Arc<str> {
        self.0.id.clone()
    }
}

/// Claims can be personal, so they stay out of logs.
impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller")
            .field("id", &self.id())
            .field("scopes", &self.scopes())
            .finish_non_exhaustive()
    }
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Caller {}

impl Hash for Caller {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id().hash(state);
    }
}
