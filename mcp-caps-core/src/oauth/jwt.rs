//! Checking the signature of a JSON Web Token.

use std::sync::Arc;

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Header, Validation,
    crypto::{CryptoProvider, aws_lc},
    jwk::{Jwk, KeyAlgorithm, PublicKeyUse},
};

use super::{Denial, issuer::Issuer};
use crate::schema::Object;

pub(super) async fn signed_claims(
    token: &str,
    header: &Header,
    issuer: &Arc<Issuer>,
) -> Result<Object, Denial> {
    if header.alg.family() == AlgorithmFamily::Hmac {
        return Err(Denial::Invalid("the token is not signed with a public key"));
    }
    let known = issuer.known().await?;
    if let Some(claims) = verify(token, header, &known.keys) {
        return Ok(claims);
    }
    // With no `kid`, only the signature can tell that its key is new.
    let is_key_known =
        header.kid.is_some() && known.keys.iter().any(|it| it.common.key_id == header.kid);
    let newer = if is_key_known { None } else { Some(issuer.newer_than(&known).await?) };
    let claims =
        newer.filter(|it| !Arc::ptr_eq(it, &known)).and_then(|it| verify(token, header, &it.keys));
    claims.ok_or(Denial::Invalid("the token is not signed by the issuer"))
}

fn verify(token: &str, header: &Header, keys: &[Jwk]) -> Option<Object> {
    // There is none if the program also turns on the library's other provider.
    if CryptoProvider::try_get_default().is_none() {
        _ = aws_lc::DEFAULT_PROVIDER.install_default();
    }
    // The claims are judged apart, in the same way as those from introspection.
    let mut signature_alone = Validation::new(header.alg);
    signature_alone.required_spec_claims.clear();
    (signature_alone.validate_exp, signature_alone.validate_aud) = (false, false);
    let fits = |key: &&Jwk| {
        let key = &key.common;
        (header.kid.is_none() || key.key_id == header.kid)
            && key.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature)
            && key.key_algorithm.is_none_or(|it| it == KeyAlgorithm::from(header.alg))
    };
    let mut keys = keys.iter().filter(fits).filter_map(|it| DecodingKey::from_jwk(it).ok());
    keys.find_map(|key| jsonwebtoken::decode(token, &key, &signature_alone).ok())
        .map(|it| it.claims)
}
