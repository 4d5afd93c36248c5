//! Asking the issuer about an opaque token, by RFC 7662.

use std::sync::Arc;

use tokio::sync::Semaphore;
use url::form_urlencoded::byte_serialize;

use super::{
    Denial,
    issuer::{Issuer, read},
};
use crate::schema::Object;

/// Anyone can send tokens, and each unknown one costs the issuer a request.
const MOST_AT_ONCE: usize = 256;

pub(super) struct Introspection {
    /// The id and the secret, encoded as RFC 6749 asks for HTTP Basic.
    client: [String; 2],
    places: Semaphore,
}

impl Introspection {
    pub(super) fn new(client: [String; 2]) -> Self {
        let client = client.map(|it| byte_serialize(it.as_bytes()).collect());
        Self { client, places: Semaphore::new(MOST_AT_ONCE) }
    }

    pub(super) async fn claims(&self, token: &str, issuer: &Arc<Issuer>) -> Result<Object, Denial> {
        let known = issuer.known().await?;
        let endpoint = known.introspection.clone().ok_or_else(|| {
            tracing::warn!("the issuer names no usable `introspection_endpoint`");
            Denial::Invalid("the token is not a JWT")
        })?;
        let _place = self.places.try_acquire().map_err(|_| Denial::Unavailable)?;
        let [id, secret] = &self.client;
        let request = issuer.http.post(endpoint).basic_auth(id, Some(secret));
        let answer =
            read(request.form(&[("token", token), ("token_type_hint", "access_token")])).await;
        let mut claims: Object = answer.map_err(|error| {
            tracing::warn!(%error, "cannot introspect a token");
            Denial::Unavailable
        })?;
        let is_active = claims.shift_remove("active").is_some_and(|it| it == true);
        is_active.ok_or(Denial::Invalid("the token is unknown, expired or revoked"))?;
        let kind = claims.get("token_type").and_then(|it| it.as_str());
        let is_for_access = kind.is_none_or(|it| {
            ["bearer", "access_token"].iter().any(|name| it.eq_ignore_ascii_case(name))
        });
        is_for_access.ok_or(Denial::Invalid("the token is not a bearer access token"))?;
        claims.entry("iss").or_insert_with(|| known.name.clone().into());
        Ok(claims)
    }
}
