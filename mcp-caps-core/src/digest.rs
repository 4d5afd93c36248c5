//! Digests and random handles.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};

pub(crate) fn hex_digest(bytes: impl AsRef<[u8]>) -> String {
    let digest = Sha256::digest(bytes);
    format!("{:032x}", u128::from_be_bytes(*digest.first_chunk().expect("it has 32 bytes")))
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides randomness");
    bytes
}

pub(crate) fn unguessable_id() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(random::<24>())
}
