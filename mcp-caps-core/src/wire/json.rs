//! Writing JSON with no tree in between.

use serde::Serialize;

/// About what a message takes beyond its result or its params.
pub(super) const ENVELOPE_BYTES: usize = 96;
const ALWAYS_JSON: &str = "every key is a string";

pub(crate) fn json_text(json: &impl Serialize) -> String {
    serde_json::to_string(json).expect(ALWAYS_JSON)
}

pub(super) fn write_json(out: &mut Vec<u8>, json: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(out, json).expect(ALWAYS_JSON);
}

/// An object, as the text between its braces. A member's name is ours, and needs no escapes.
#[derive(Clone, Default)]
pub(crate) struct JsonObject(Vec<u8>);

impl JsonObject {
    /// An object with room for about this much text.
    pub(crate) fn sized(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes + ENVELOPE_BYTES))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn with(mut self, name: &'static str, value: &(impl Serialize + ?Sized)) -> Self {
        write_json(self.member(name), value);
        self
    }

    pub(crate) fn with_some(self, name: &'static str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(name, &value),
            None => self,
        }
    }

    pub(crate) fn with_object(mut self, name: &'static str, object: &Self) -> Self {
        object.write_to(self.member(name));
        self
    }

    /// For two objects that each have some members, and none in common.
    pub(crate) fn with_members(mut self, other: &Self) -> Self {
        self.0.push(b',');
        self.0.extend_from_slice(&other.0);
        self
    }

    /// Adds a list of values that are JSON already.
    pub(crate) fn with_list(mut self, name: &'static str, items: &[impl AsRef<str>]) -> Self {
        let out = self.member(name);
        out.reserve(items.iter().map(|it| it.as_ref().len() + 1).sum::<usize>() + ENVELOPE_BYTES);
        out.push(b'[');
        for (index, item) in items.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(item.as_ref().as_bytes());
        }
        out.push(b']');
        self
    }

    pub(crate) fn write_to(&self, out: &mut Vec<u8>) {
        out.reserve(self.0.len() + 8);
        out.push(b'{');
        out.extend_from_slice(&self.0);
        out.push(b'}');
    }

    /// `prefix` and then the object, in the object's own buffer.
    pub(super) fn into_text_after(self, prefix: &[u8]) -> Vec<u8> {
        let (mut text, start) = (self.0, prefix.len() + 1);
        let end = text.len();
        text.reserve_exact(start + 8);
        text.resize(start + end, 0);
        text.copy_within(..end, start);
        text[..prefix.len()].copy_from_slice(prefix);
        text[prefix.len()] = b'{';
        text.push(b'}');
        text
    }

    #[cfg(feature = "redis")]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// From what [`as_bytes`](Self::as_bytes) gave.
    #[cfg(feature = "redis")]
    pub(crate) fn from_bytes(members: Vec<u8>) -> Self {
        Self(members)
    }

    /// For rmcp, which takes its own types.
    pub(crate) fn to_value(&self) -> serde_json::Result<serde_json::Value> {
        serde_json::from_slice(&[b"{", &self.0[..], b"}"].concat())
    }

    /// The members of a value that serialises as an object.
    pub(crate) fn of(object: &impl Serialize) -> Self {
        let text = json_text(object);
        Self(text.as_bytes()[1..text.len() - 1].into())
    }

    fn member(&mut self, name: &str) -> &mut Vec<u8> {
        let out = &mut self.0;
        if !out.is_empty() {
            out.push(b',');
        }
        out.push(b'"');
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(b"\":");
        out
    }
}
