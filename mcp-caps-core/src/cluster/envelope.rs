//! How a record or a message is written: its format's number, and then, sealed, a line of JSON and
//! any bytes.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    seal::{KEY_VARIABLE, Sealer},
    wire::{ErrorData, json_text},
};

const FORMAT: u8 = 1;

/// It opens only in the same `place`, so that it cannot be moved to another key.
pub(super) fn seal(
    sealer: &Sealer,
    place: &str,
    header: &impl Serialize,
    payload: &[u8],
) -> Vec<u8> {
    let plain = [json_text(header).as_bytes(), b"\n", payload].concat();
    let mut sealed = sealer.seal(&plain, place.as_bytes());
    sealed.insert(0, FORMAT);
    sealed
}

pub(super) fn open<T: DeserializeOwned>(
    sealer: &Sealer,
    place: &str,
    sealed: &[u8],
) -> Result<(T, Vec<u8>), ErrorData> {
    let unreadable = |why: &str| {
        tracing::warn!(place, why, "cannot read what is in Redis");
        ErrorData::internal_error(
            format!("this replica cannot read what another stored: {why}"),
            None,
        )
    };
    let [FORMAT, sealed @ ..] = sealed else { return Err(unreadable("its format is unknown")) };
    let mut plain = sealer
        .open(sealed, place.as_bytes())
        .ok_or_else(|| unreadable(&format!("it was altered, or their {KEY_VARIABLE} differs")))?;
    let end = memchr::memchr(b'\n', &plain).ok_or_else(|| unreadable("it is cut short"))?;
    let header = serde_json::from_slice(&plain[..end])
        .map_err(|_| unreadable("it is from another release"))?;
    plain.drain(..=end);
    Ok((header, plain))
}
