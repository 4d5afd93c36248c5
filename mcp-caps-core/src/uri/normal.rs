//! The spellings of a URI that RFC 3986 and RFC 3987 hold to be the same.

use std::{borrow::Cow, ops::Range};

use percent_encoding::{percent_decode_str, percent_encode_byte};

/// The same URI in ASCII, escaped in upper case and only where it must be.
pub(super) fn with_plain_escapes(uri: &str) -> Cow<'_, str> {
    let is_unreserved = |it: u8| it.is_ascii_alphanumeric() || b"-._~".contains(&it);
    let stands = |it: u8| is_unreserved(it) || b":/?#[]@!$&'()*+,;=".contains(&it);
    if uri.bytes().all(stands) {
        return uri.into();
    }
    let (mut plain, mut rest) = (String::with_capacity(uri.len()), uri.as_bytes());
    while let [byte, after @ ..] = rest {
        let digit = |at: usize| char::from(*after.get(at)?).to_digit(16);
        let (byte, is_bare) = match (byte, digit(0), digit(1)) {
            (b'%', Some(high), Some(low)) => {
                rest = &after[2..];
                let escaped = (high * 16 + low) as u8;
                (escaped, is_unreserved(escaped))
            }
            _ => {
                rest = after;
                (*byte, stands(*byte))
            }
        };
        if is_bare { plain.push(byte.into()) } else { plain.push_str(percent_encode_byte(byte)) }
    }
    plain.into()
}

/// Where the scheme and the host stand, whose case does not matter.
pub(super) fn caseless_parts(uri: &str) -> [Range<usize>; 2] {
    let scheme = uri.find(':').unwrap_or(0);
    let Some(rest) = uri[scheme..].strip_prefix("://") else { return [0..scheme, 0..0] };
    let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
    let (start, host) = (scheme + 3, authority.rfind('@').map_or(0, |at| at + 1));
    [0..scheme, start + host..start + authority.len()]
}

pub(crate) fn with_lower_host(mut uri: String) -> String {
    for part in caseless_parts(&uri) {
        uri[part].make_ascii_lowercase();
    }
    uri
}

/// One spelling for all that are the same.
pub(crate) fn normal_form(uri: &str) -> String {
    with_lower_host(with_plain_escapes(uri).into_owned())
}

pub(crate) fn decoded(uri: &str) -> Cow<'_, str> {
    percent_decode_str(uri).decode_utf8_lossy()
}
