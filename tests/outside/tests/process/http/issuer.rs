//! An issuer that signs whatever a test asks for.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex, MutexGuard},
};

use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair},
};
use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

pub struct Key {
    pub header: Header,
    pub secret: EncodingKey,
}

impl Key {
    pub fn new(id: &str, algorithm: Algorithm) -> Self {
        let random = SystemRandom::new();
        let secret = if algorithm == Algorithm::EdDSA {
            EncodingKey::from_ed_der(Ed25519KeyPair::generate_pkcs8v1(&random).unwrap().as_ref())
        } else {
            EncodingKey::from_ec_der(
                EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &random)
                    .unwrap()
                    .as_ref(),
            )
        };
        Self { header: Header { kid: Some(id.into()), ..Header::new(algorithm) }, secret }
    }

    pub fn sign(&self, claims: &Value) -> String {
        jsonwebtoken::encode(&self.header, claims, &self.secret).unwrap()
    }

    pub fn published(&self) -> Value {
        let mut key = json!(Jwk::from_encoding_key(&self.secret, self.header.alg).unwrap());
        key["kid"] = json!(self.header.kid);
        key
    }
}

#[derive(Default)]
pub struct State {
    pub keys: Vec<Value>,
    /// What introspection says of each token.
    pub opaque: Value,
    pub is_down: bool,
    /// The path of each request so far.
    pub asked: Vec<String>,
}

pub struct Issuer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Issuer {
    /// Its URL ends in `path`, and its metadata is at `discovery` alone.
    pub fn start(path: &str, discovery: &'static str, key: &Key) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let keys = vec![json!({ "kty": "unheard of" }), json!({ "kty": "RSA" }), key.published()];
        let issuer = Self {
            url: format!("{origin}{path}"),
            state: Arc::new(State { keys, ..State::default() }.into()),
        };
        let metadata = json!({ "issuer": issuer.url, "jwks_uri": format!("{origin}/keys"), "introspection_endpoint": format!("{origin}/introspect") });
        let state = issuer.state.clone();
        let answer = move |uri: Uri, headers: HeaderMap, body: String| {
            let mut state = state.lock().unwrap();
            state.asked.push(uri.path().into());
            std::future::ready(match uri.path() {
                _ if state.is_down => Err(StatusCode::BAD_GATEWAY),
                "/keys" => Ok(json!({ "keys": state.keys }).to_string()),
                // That is `id:secret`.
                "/introspect" if headers["authorization"] == "Basic aWQ6c2VjcmV0" => {
                    let known = state.opaque.get(body.split(['=', '&']).nth(1).unwrap());
                    Ok(known.unwrap_or(&json!({ "active": false })).to_string())
                }
                path if path == discovery => Ok(metadata.to_string()),
                _ => Err(StatusCode::NOT_FOUND),
            })
        };
        crate::serve_beside(listener, Router::new().fallback(answer));
        issuer
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn times_asked(&self, path: &str) -> usize {
        self.state().asked.iter().filter(|it| *it == path).count()
    }
}
