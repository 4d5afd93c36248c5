//! What a token must say, whether it says so itself or its issuer does.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::{
    handler::Caller,
    schema::{Object, members},
};

/// How far the issuer's clock may be ahead of ours. No token is taken after its expiry.
const CLOCK_SKEW: Duration = Duration::from_mins(1);

pub(crate) enum Denial {
    /// With the reason, which holds nothing of the token.
    Invalid(&'static str),
    /// The issuer could not be asked.
    Unavailable,
}

pub(super) fn caller(claims: Object, issuer: &str, audiences: &[String]) -> Result<Caller, Denial> {
    let claim = |name| claims.get(name).unwrap_or(&Value::Null);
    let texts = |name| members(claim(name)).iter().chain([claim(name)]).filter_map(Value::as_str);
    let time =
        |name| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(claim(name).as_f64()?).ok()?);
    let now = SystemTime::now();

    (claim("iss") == issuer).ok_or(Denial::Invalid("the token is from another issuer"))?;
    let is_ours = texts("aud").any(|given| audiences.iter().any(|it| it == given));
    is_ours
        .ok_or(Denial::Invalid("the token is not meant for this server: its audience differs"))?;
    let expiry = time("exp").ok_or(Denial::Invalid("the token has no expiry"))?;
    (now < expiry).ok_or(Denial::Invalid("the token has expired"))?;
    let has_begun = claim("nbf").is_null() || time("nbf").is_some_and(|it| it <= now + CLOCK_SKEW);
    has_begun.ok_or(Denial::Invalid("the token is not valid yet"))?;
    // Taking it with no proof of the key would undo what binding it was for.
    claim("cnf")
        .is_null()
        .ok_or(Denial::Invalid("the token is bound to a key, by DPoP or a certificate"))?;
    let id = claim("sub").as_str().filter(|it| !it.is_empty());
    let id = id.ok_or(Denial::Invalid("the token has no subject"))?;

    let scopes = texts("scope").chain(texts("scp")).flat_map(str::split_ascii_whitespace);
    let caller = Caller::new(id).with_scopes(scopes).with_expiry(expiry);
    Ok(caller.with_claims(claims))
}
