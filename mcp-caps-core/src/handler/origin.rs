//! Who a request comes from.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
};

use serde::Deserialize;
use serde_json::Value;

use super::Level;
use crate::{
    Lock,
    quota::Owner,
    vocabulary::{Capability, Negotiation},
    wire::Id,
};

/// The authenticated identity behind a request. HTTP middleware puts it in the request's
/// extensions; waiting handlers, sealed state, tasks and sessions are then bound to it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Caller(Arc<str>);

impl Caller {
    /// The caller with this id, which must be stable and unique to them.
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self(id.into())
    }

    /// The id.
    pub fn id(&self) -> &str {
        &self.0
    }
}

/// A place that the client lets the server work in.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Root {
    /// Its URI.
    pub uri: String,
    /// A name to show.
    pub name: Option<String>,
}

impl Root {
    /// Its path on this machine, if it is a local `file:` URI.
    pub fn path(&self) -> Option<PathBuf> {
        url::Url::parse(&self.uri).ok().filter(|it| it.scheme() == "file")?.to_file_path().ok()
    }
}

/// A client as it declared itself: in a handshake, or in one request.
pub(crate) struct Client {
    pub(crate) negotiation: Negotiation,
    /// Its `clientInfo`, or null.
    pub(crate) info: Value,
    /// What `logging/setLevel` asked for.
    pub(crate) log_level: Mutex<Option<Level>>,
    roots: Mutex<RootsCache>,
}

#[derive(Default)]
struct RootsCache {
    /// How often the client has announced a change. An answer that crossed one is not kept.
    changes: u64,
    roots: Option<Vec<Root>>,
}

impl Client {
    pub(crate) fn new(negotiation: Negotiation, info: Value) -> Arc<Self> {
        Arc::new(Self { negotiation, info, log_level: Mutex::default(), roots: Mutex::default() })
    }

    /// The roots, or else the stamp to pass to [`remember_roots`](Self::remember_roots).
    pub(crate) fn known_roots(&self) -> Result<Vec<Root>, u64> {
        let cache = self.roots.locked();
        cache.roots.clone().ok_or(cache.changes)
    }

    pub(crate) fn remember_roots(&self, stamp: u64, roots: &[Root]) {
        const MOST_BYTES: usize = 64 * 1024;
        let size =
            |it: &Root| size_of::<Root>() + it.uri.len() + it.name.as_ref().map_or(0, String::len);
        let mut cache = self.roots.locked();
        if cache.changes == stamp
            && roots.iter().map(size).sum::<usize>() <= MOST_BYTES
            && self.negotiation.granted().contains(Capability::RootsListChanged)
        {
            cache.roots = Some(roots.to_vec());
        }
    }

    pub(crate) fn forget_roots(&self) {
        let mut cache = self.roots.locked();
        *cache = RootsCache { changes: cache.changes + 1, roots: None };
    }
}

/// One request's client, caller and opt-ins.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) client: Arc<Client>,
    pub(crate) progress_token: Option<Id>,
    /// The `logLevel` of a 2026-07-28 request.
    pub(crate) log_level: Option<Level>,
    pub(crate) sender: Sender,
}

/// What a transport knows of who sent a message. On stdio that is nothing: there is one caller.
#[derive(Clone, Default)]
pub(crate) struct Sender {
    pub(crate) owner: Owner,
    #[cfg(feature = "http")]
    pub(crate) http: Option<Arc<http::request::Parts>>,
}

#[cfg(feature = "http")]
impl Sender {
    /// Without a [`Caller`] from middleware, state is bound to the request's credentials.
    pub(crate) fn of_http(parts: Arc<http::request::Parts>) -> Self {
        let credentials = || parts.headers.get(http::header::AUTHORIZATION);
        let id = match parts.extensions.get::<Caller>() {
            Some(caller) => Some(caller.0.clone()),
            None => credentials().map(|it| crate::digest::hex_digest(it).into()),
        };
        Self { owner: Owner(id), http: Some(parts) }
    }
}

impl Origin {
    pub(crate) fn new(client: Arc<Client>) -> Self {
        Self { client, progress_token: None, log_level: None, sender: Sender::default() }
    }

    pub(crate) fn negotiation(&self) -> &Negotiation {
        &self.client.negotiation
    }

    pub(crate) fn revision(&self) -> crate::vocabulary::Revision {
        self.negotiation().revision()
    }

    pub(crate) fn wants_log(&self, level: Level) -> bool {
        let least = match self.revision().has_handshake() {
            true => *self.client.log_level.locked(),
            false => self.log_level,
        };
        least.is_some_and(|least| level >= least)
    }
}
