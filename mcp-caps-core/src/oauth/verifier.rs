//! Verifying tokens, each of them once in a while.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use super::{
    Denial, Resource, Settings, claims, introspection::Introspection, issuer::Issuer, jwt,
};
use crate::{Lock, handler::Caller};

/// How long a verdict stands. A revoked token or a withdrawn key works for that much longer.
const REMEMBERED_FOR: Duration = Duration::from_secs(30);
const MOST_REMEMBERED: usize = 10_000;
const LONGEST_TOKEN: usize = 16 * 1024;

/// Whose a token is, and until when that is taken on trust.
type Verdict = (Caller, SystemTime);

pub(crate) struct Verifier {
    issuer: Arc<Issuer>,
    audiences: Vec<String>,
    introspection: Option<Introspection>,
    verified: Mutex<HashMap<Box<[u8]>, Verdict>>,
}

impl Verifier {
    pub(crate) fn new(
        issuer: &str,
        resource: &Resource,
        settings: &Settings,
    ) -> Result<Self, String> {
        // Clients differ on whether a URL ends in a slash.
        let own = resource.name().trim_end_matches('/');
        let audiences = settings
            .audience
            .clone()
            .map_or_else(|| vec![own.into(), format!("{own}/")], |it| vec![it]);
        Ok(Self {
            issuer: Issuer::at(issuer)?,
            audiences,
            introspection: settings.client()?.map(Introspection::new),
            verified: Mutex::default(),
        })
    }

    /// Fetches the keys, so that a wrong issuer shows in the log before the first client comes.
    pub(crate) fn start(&self) {
        let issuer = self.issuer.clone();
        crate::spawn(async move { drop(issuer.known().await) });
    }

    pub(crate) async fn issuer_name(&self) -> String {
        drop(self.issuer.known().await);
        self.issuer.name()
    }

    pub(crate) fn remembered(&self, token: &[u8]) -> Option<Caller> {
        let now = SystemTime::now();
        self.verified.locked().get(token).filter(|it| now < it.1).map(|it| it.0.clone())
    }

    pub(crate) async fn verify(&self, bytes: &[u8]) -> Result<Caller, Denial> {
        let token = str::from_utf8(bytes).ok().filter(|it| it.len() <= LONGEST_TOKEN);
        let token = token.ok_or(Denial::Invalid("the token is not text of at most 16 KiB"))?;
        let claims = match (jsonwebtoken::decode_header(token), &self.introspection) {
            (Ok(header), _) => jwt::signed_claims(token, &header, &self.issuer).await?,
            (Err(_), Some(introspection)) => introspection.claims(token, &self.issuer).await?,
            (Err(_), None) => {
                return Err(Denial::Invalid(
                    "the token is not a signed JWT, and this server does not introspect",
                ));
            }
        };
        let caller = claims::caller(claims, &self.issuer.name(), &self.audiences)?;
        self.remember(bytes, &caller);
        Ok(caller)
    }

    fn remember(&self, token: &[u8], caller: &Caller) {
        let (now, mut verified) = (SystemTime::now(), self.verified.locked());
        if verified.len() >= MOST_REMEMBERED {
            let mut room = MOST_REMEMBERED / 2;
            verified.retain(|_, it| {
                now < it.1 && room > 0 && {
                    room -= 1;
                    true
                }
            });
        }
        let until = caller.expiry().unwrap_or(now).min(now + REMEMBERED_FOR);
        verified.insert(token.into(), (caller.clone(), until));
    }
}
