//! Measuring a message without parsing it, so that one past a limit is refused quickly.

use rmcp::ErrorData;

use crate::Limits;

/// A pass over JSON text, in any number of chunks and in constant memory.
#[derive(Default)]
pub(crate) struct Scan {
    /// The text with its nested values hollowed out. It keeps the `id`, wherever that stands, so
    /// that a refusal can be addressed.
    pub(super) top_level: Vec<u8>,
    depth: usize,
    deepest: usize,
    /// One less than the values and names so far, with one more for each empty list or object.
    values: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Scan {
    const MOST_KEPT: usize = 4096;

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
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
                    (self.depth, self.values) = (self.depth + 1, self.values + 1);
                    self.deepest = self.deepest.max(self.depth);
                }
                (false, b',' | b':') => self.values += 1,
                (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if (was_top_level || self.depth <= 1) && self.top_level.len() < Self::MOST_KEPT {
                self.top_level.push(*byte);
            }
        }
    }

    /// The scan of a message that nests too deeply or holds too many values, with its refusal.
    pub(super) fn if_past_limits(message: &[u8], limits: &Limits) -> Option<(Self, ErrorData)> {
        let may_be_deep =
            || memchr::memchr2_iter(b'{', b'[', message).nth(limits.nesting).is_some();
        let may_be_many = || {
            let room = limits.message_values.saturating_sub(limits.nesting);
            message.len() > room && memchr::memchr2_iter(b',', b':', message).nth(room).is_some()
        };
        let mut scan = (may_be_deep() || may_be_many()).then(Self::default)?;
        scan.feed(message);
        let problem = if scan.deepest > limits.nesting {
            format!("the message nests deeper than the limit of {}", limits.nesting)
        } else if scan.values > limits.message_values {
            format!("the message holds more than the limit of {} values", limits.message_values)
        } else {
            return None;
        };
        Some((scan, ErrorData::invalid_request(problem, None)))
    }
}
