//! Who a request comes from.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Caller, Level};
use crate::{
    Lock,
    quota::Owner,
    schema::Object,
    telemetry::Subject,
    vocabulary::{Capability, Negotiation, Revision},
    wire::Id,
};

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
    /// The request's `_meta`, if anything may read it.
    pub(crate) meta: Option<Arc<Object>>,
}

/// What a transport knows of who sent a message.
#[derive(Clone, Default)]
pub(crate) struct Sender {
    pub(crate) owner: Owner,
    pub(crate) caller: Option<Caller>,
    #[cfg(feature = "http")]
    pub(crate) http: Option<Arc<http::request::Parts>>,
}

impl Sender {
    /// One of several callers.
    pub(crate) fn known(caller: Caller) -> Self {
        Self { owner: Owner(Some(caller.shared_id())), ..Self::alone(Some(caller)) }
    }

    /// The only caller, who shares no limit with anyone.
    pub(crate) fn alone(caller: Option<Caller>) -> Self {
        Self {
            owner: Owner::default(),
            caller,
            #[cfg(feature = "http")]
            http: None,
        }
    }

    /// The caller is the one whose token was verified, or else one from middleware. With neither,
    /// state is bound to the request's credentials.
    #[cfg(feature = "http")]
    pub(crate) fn of_http(parts: Arc<http::request::Parts>, verified: Option<Caller>) -> Self {
        let credentials = || parts.headers.get(http::header::AUTHORIZATION);
        let sender = match verified.or_else(|| parts.extensions.get().cloned()) {
            Some(caller) => Self::known(caller),
            None => Self {
                owner: Owner(credentials().map(|it| crate::digest::hex_digest(it).into())),
                ..Self::default()
            },
        };
        Self { http: Some(parts), ..sender }
    }

    /// Completes when the caller's credentials expire, if they do.
    pub(crate) fn expiry(&self) -> impl Future<Output = ()> + use<> {
        let expiry = self.caller.as_ref().and_then(Caller::expiry);
        let left = expiry.map(|it| it.duration_since(SystemTime::now()).unwrap_or_default());
        tokio::time::sleep(left.unwrap_or(Duration::MAX))
    }
}

impl Origin {
    pub(crate) fn new(client: Arc<Client>) -> Self {
        Self {
            client,
            progress_token: None,
            log_level: None,
            sender: Sender::default(),
            meta: None,
        }
    }

    /// For work that no client has declared anything for.
    pub(crate) fn undeclared() -> Self {
        Self::new(Client::new(Negotiation::new(Revision::V2026_07_28, json!({})), Value::Null))
    }

    pub(crate) fn negotiation(&self) -> &Negotiation {
        &self.client.negotiation
    }

    pub(crate) fn caller(&self) -> Option<&Caller> {
        self.sender.caller.as_ref()
    }

    pub(crate) fn revision(&self) -> Revision {
        self.negotiation().revision()
    }

    pub(crate) fn subject<'a>(
        &self,
        method: &'static str,
        tool: Option<&'a str>,
        prompt: Option<&'a str>,
        uri: Option<&'a str>,
    ) -> Subject<'a> {
        let is_http = cfg_select! {
            feature = "http" => self.sender.http.is_some(),
            _ => false,
        };
        Subject { method, tool, prompt, uri, revision: self.revision(), is_http }
    }

    pub(crate) fn wants_log(&self, level: Level) -> bool {
        let least = match self.revision().has_handshake() {
            true => *self.client.log_level.locked(),
            false => self.log_level,
        };
        least.is_some_and(|least| level >= least)
    }
}
