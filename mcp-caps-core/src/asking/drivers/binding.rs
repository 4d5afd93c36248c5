use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{quota::Owner, schema::Arguments};

/// What a retry must repeat: the server, the handler, the arguments and the caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Binding {
    pub(super) digest: [u8; 32],
    /// Roughly the memory that the arguments take.
    pub(super) bytes: usize,
}

impl Binding {
    pub(crate) fn new(handler: &[&str], arguments: &Arguments, owner: &Owner) -> Self {
        let mut hasher = Hasher(Sha256::new());
        hasher.tag(b'[', handler.len());
        for part in handler.iter().copied().chain(owner.0.as_deref()) {
            hasher.text(b'"', part);
        }
        hasher.object(arguments.iter());
        Self { digest: hasher.0.finalize().into(), bytes: arguments.bytes() }
    }

    /// For a call that is never retried, and so needs only its size.
    pub(crate) fn unbound(arguments: &Arguments) -> Self {
        Self { digest: [0; 32], bytes: arguments.bytes() }
    }
}

/// Hashes JSON so that the order of an object's members does not matter.
struct Hasher(Sha256);

impl Hasher {
    fn tag(&mut self, tag: u8, len: usize) {
        self.0.update([tag]);
        self.0.update((len as u64).to_le_bytes());
    }

    fn text(&mut self, tag: u8, text: &str) {
        self.tag(tag, text.len());
        self.0.update(text);
    }

    fn object<'a>(&mut self, members: impl Iterator<Item = (&'a String, &'a Value)>) {
        let mut members: Vec<_> = members.collect();
        members.sort_unstable_by_key(|it| it.0);
        self.tag(b'{', members.len());
        for (name, value) in members {
            self.text(b'"', name);
            self.value(value);
        }
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.text(b'"', text),
            Value::Object(members) => self.object(members.iter()),
            Value::Array(items) => {
                self.tag(b'[', items.len());
                items.iter().for_each(|item| self.value(item));
            }
            scalar => self.text(b'=', &scalar.to_string()),
        }
    }
}
