//! Encrypting the state that a client carries between Replay rounds.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use sha2::{Digest, Sha256};

use super::Binding;
use crate::digest::random;

pub(crate) const KEY_VARIABLE: &str = "MCP_CAPS_STATE_KEY";
const SHORTEST_SECRET: usize = 16;
const NONCE_BYTES: usize = 24;

/// The first key seals, and any of them opens, so that a secret can be rotated.
pub(crate) struct Sealer(Vec<XChaCha20Poly1305>);

impl Sealer {
    /// From comma-separated secrets, or with a random key if there are none.
    pub(crate) fn new(secrets: Option<&str>) -> Result<Self, String> {
        let Some(secrets) = secrets else {
            return Ok(Self(vec![XChaCha20Poly1305::new(&random::<32>().into())]));
        };
        let cipher = |secret: &str| match secret.trim() {
            secret if secret.len() < SHORTEST_SECRET => Err(format!(
                "each secret in {KEY_VARIABLE} needs at least {SHORTEST_SECRET} characters: \
                 make one with `openssl rand -hex 32`"
            )),
            secret => {
                let key = Sha256::new().chain_update("mcp-caps state 1\0").chain_update(secret);
                Ok(XChaCha20Poly1305::new(&key.finalize()))
            }
        };
        secrets.split(',').map(cipher).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn seal(&self, state: &[u8], binding: Binding) -> String {
        let nonce = random::<NONCE_BYTES>();
        let sealed = self.0[0].encrypt(&nonce.into(), Payload { msg: state, aad: &binding.digest });
        BASE64_URL_SAFE_NO_PAD
            .encode([&nonce[..], &sealed.expect("the state fits in memory")].concat())
    }

    pub(super) fn open(&self, sealed: &str, binding: Binding) -> Option<Vec<u8>> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let payload = || Payload { msg, aad: &binding.digest };
        self.0.iter().find_map(|cipher| cipher.decrypt(nonce.into(), payload()).ok())
    }
}
