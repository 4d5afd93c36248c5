//! Asking the issuer what it is and which keys it signs with, and remembering that.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use jsonwebtoken::jwk::Jwk;
use reqwest::{Client, RequestBuilder, redirect::Policy};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use super::{
    Denial,
    settings::{identifier, secure},
};
use crate::{Lock, handler::Result};

const PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_DOCUMENT: usize = 1 << 20;
/// Keys this old are fetched again, so that one which was withdrawn stops working.
const KEYS_LIFETIME: Duration = Duration::from_mins(5);
/// The least time between two fetches for unknown keys, and after a fetch that failed.
const UNKNOWN_KEY_PAUSE: Duration = Duration::from_secs(5);
const FAILURE_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Issuer {
    url: Url,
    pub(super) http: Client,
    known: Mutex<Option<Arc<Known>>>,
    /// Held during a fetch, so that all who need one share it.
    schedule: Arc<tokio::sync::Mutex<Schedule>>,
}

pub(super) struct Known {
    /// As it stands in tokens.
    pub(super) name: String,
    pub(super) keys: Vec<Jwk>,
    pub(super) introspection: Option<Url>,
    fetched: Instant,
}

struct Schedule {
    next: Instant,
    has_failed: bool,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: Option<String>,
    introspection_endpoint: Option<String>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Issuer {
    pub(super) fn at(url: &str) -> Result<Arc<Self>, String> {
        let url = identifier(url).map_err(|problem| format!("the OAuth issuer {problem}"))?;
        let mut http = Client::builder().timeout(PATIENCE).redirect(Policy::none());
        if url.scheme() == "http" {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| crate::handler::Error::from(error).to_string())?;
        let schedule = Arc::new(Schedule { next: Instant::now(), has_failed: false }.into());
        Ok(Arc::new(Self { url, http, known: Mutex::default(), schedule }))
    }

    /// Its own spelling, once that is known.
    pub(super) fn name(&self) -> String {
        let known = self.known.locked();
        known.as_ref().map_or(self.url.as_str().trim_end_matches('/'), |it| &it.name).into()
    }

    /// What is known serves on while it is fetched again, and while that fails.
    pub(super) async fn known(self: &Arc<Self>) -> Result<Arc<Known>, Denial> {
        let known = self.known.locked().clone();
        let Some(known) = known else { return self.refresh(Duration::ZERO, None).await };
        if known.fetched.elapsed() > KEYS_LIFETIME && self.schedule.try_lock().is_ok() {
            let (this, stale) = (self.clone(), known.clone());
            crate::spawn(async move { drop(this.refresh(Duration::ZERO, Some(&stale)).await) });
        }
        Ok(known)
    }

    /// For a token whose key is not among those of `seen`.
    pub(super) async fn newer_than(
        self: &Arc<Self>,
        seen: &Arc<Known>,
    ) -> Result<Arc<Known>, Denial> {
        self.refresh(UNKNOWN_KEY_PAUSE, Some(seen)).await
    }

    async fn refresh(
        self: &Arc<Self>,
        pause: Duration,
        seen: Option<&Arc<Known>>,
    ) -> Result<Arc<Known>, Denial> {
        let mut schedule = self.schedule.clone().lock_owned().await;
        match self.known.locked().clone() {
            Some(known) if seen.is_none_or(|it| !Arc::ptr_eq(it, &known)) => return Ok(known),
            known if Instant::now() < schedule.next => {
                return known.filter(|_| !schedule.has_failed).ok_or(Denial::Unavailable);
            }
            _ => {}
        }
        let (this, (done, outcome)) = (self.clone(), tokio::sync::oneshot::channel());
        // A task of its own, so that a client who leaves cannot cut it short and start another.
        crate::spawn(async move {
            let fetched = this.fetch().await.map(Arc::new);
            let pause = if fetched.is_ok() { pause } else { FAILURE_PAUSE };
            *schedule = Schedule { next: Instant::now() + pause, has_failed: fetched.is_err() };
            match fetched {
                Ok(known) => drop(done.send(this.known.locked().insert(known).clone())),
                Err(error) => {
                    tracing::warn!(issuer = %this.url, %error, "cannot get the issuer's keys")
                }
            }
        });
        outcome.await.map_err(|_| Denial::Unavailable)
    }

    async fn fetch(&self) -> Result<Known> {
        let Metadata { issuer: name, jwks_uri, introspection_endpoint } = self.discover().await?;
        let keys = match jwks_uri {
            Some(url) => read::<KeySet>(self.http.get(self.endpoint(&url)?)).await?.keys,
            None => Vec::new(),
        };
        Ok(Known {
            name,
            // One key of an unknown kind must not spoil the others.
            keys: keys.iter().filter_map(|it| Jwk::deserialize(it).ok()).collect(),
            introspection: introspection_endpoint.and_then(|it| self.endpoint(&it).ok()),
            fetched: Instant::now(),
        })
    }

    fn endpoint(&self, url: &str) -> Result<Url, String> {
        let url = secure(url)?;
        let is_as_safe = url.scheme() == "https" || self.url.scheme() == "http";
        is_as_safe.then_some(url).ok_or_else(|| "it names an endpoint without https".into())
    }

    /// RFC 8414, and then the two places of OpenID Connect.
    async fn discover(&self) -> Result<Metadata> {
        let (origin, path) =
            (self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'));
        let mut places = vec![
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        let is_itself = |name: &str| {
            Url::parse(name).is_ok_and(|it| {
                it.as_str().trim_end_matches('/') == self.url.as_str().trim_end_matches('/')
            })
        };
        let mut problems = Vec::new();
        for place in places {
            match read::<Metadata>(self.http.get(&place)).await {
                Ok(metadata) if is_itself(&metadata.issuer) => return Ok(metadata),
                Ok(Metadata { issuer, .. }) => {
                    problems.push(format!("{place} is of the issuer {issuer:?}"))
                }
                Err(error) if error.downcast_ref().is_some_and(reqwest::Error::is_timeout) => {
                    return Err(error);
                }
                Err(error) => problems.push(error.to_string()),
            }
        }
        Err(problems.join("; ").into())
    }
}

pub(super) async fn read<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let mut response =
        request.header("accept", "application/json").send().await?.error_for_status()?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        (body.len() <= LARGEST_DOCUMENT).ok_or("its answer is larger than 1 MiB")?;
    }
    // The parser's own words could quote a token that the answer repeats.
    serde_json::from_slice(&body)
        .map_err(|_| format!("{} gave no JSON of the expected form", response.url()).into())
}
