//! Encrypting what leaves the process and comes back: Replay state, and all that is in Redis.

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use sha2::{Digest, Sha256};

use crate::digest::random;

pub(crate) const KEY_VARIABLE: &str = "MCP_CAPS_STATE_KEY";
const SHORTEST_SECRET: usize = 16;
const NONCE_BYTES: usize = 24;

/// The first key seals, and any of them opens, so that a secret can be rotated.
#[derive(Clone)]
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

    /// It opens only in the same `context`.
    pub(crate) fn seal(&self, plain: &[u8], context: &[u8]) -> Vec<u8> {
        let nonce = random::<NONCE_BYTES>();
        let sealed = self.0[0].encrypt(&nonce.into(), Payload { msg: plain, aad: context });
        [&nonce[..], &sealed.expect("it fits in memory")].concat()
    }

    pub(crate) fn open(&self, sealed: &[u8], context: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let payload = || Payload { msg, aad: context };
        self.0.iter().find_map(|cipher| cipher.decrypt(nonce.into(), payload()).ok())
    }

    /// A digest that only a holder of the first key can make.
    #[cfg(feature = "redis")]
    pub(crate) fn pseudonym(&self, name: &str) -> String {
        let digest = Sha256::digest(name);
        let nonce: [u8; NONCE_BYTES] = *digest.first_chunk().expect("it has 32 bytes");
        crate::digest::hex_digest(self.0[0].encrypt(&nonce.into(), &[][..]).expect("it is empty"))
    }
}
