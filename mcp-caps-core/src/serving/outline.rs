//! Measuring a message without parsing it, so that one past a limit is refused quickly.

use rmcp::ErrorData;

use crate::Limits;

/// The top level of a JSON object with its nested values hollowed out, built from any number of
/// chunks in constant memory. It keeps the `id`, wherever that stands, so a refusal can be addressed.
#[derive(Default)]
pub(super) struct Outline {
    pub(super) top_level: Vec<u8>,
    depth: usize,
    deepest: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Outline {
    const MOST_KEPT: usize = 4096;

    pub(super) fn feed(&mut self, mut bytes: &[u8]) {
        while let [byte, rest @ ..] = bytes {
            bytes = rest;
            let was_top_level = self.depth <= 1;
            match (self.in_string, byte) {
                (true, _) if self.is_escaped => self.is_escaped = false,
                (true, b'\\') => self.is_escaped = true,
                (_, b'"') => self.in_string = !self.in_string,
                (true, _) if !was_top_level => {
                    bytes = &rest[memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len())..];
                }
                (false, b'{' | b'[') => {
                    self.depth += 1;
                    self.deepest = self.deepest.max(self.depth);
                }
                (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if (was_top_level || self.depth <= 1) && self.top_level.len() < Self::MOST_KEPT {
                self.top_level.push(*byte);
            }
        }
    }

    /// The outline of `message`, if it nests past the limit.
    pub(super) fn if_too_deep(message: &[u8], limits: &Limits) -> Option<Self> {
        memchr::memchr2_iter(b'{', b'[', message).nth(limits.nesting)?;
        let mut outline = Self::default();
        outline.feed(message);
        (outline.deepest > limits.nesting).then_some(outline)
    }
}

pub(super) fn too_large(limits: &Limits) -> ErrorData {
    ErrorData::invalid_request(
        format!("the message is larger than the limit of {} bytes", limits.message_bytes),
        None,
    )
}

pub(super) fn too_deep(limits: &Limits) -> ErrorData {
    ErrorData::invalid_request(
        format!("the message nests deeper than the limit of {}", limits.nesting),
        None,
    )
}
