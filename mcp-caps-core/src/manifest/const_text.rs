/// Text composed at compile time, for the message of a failed check. What does not fit is cut.
pub(super) struct ConstText {
    bytes: [u8; 2048],
    len: usize,
    is_cut: bool,
}

impl ConstText {
    const CUT: &str = " and more";

    pub(super) const fn new() -> Self {
        Self { bytes: [0; 2048], len: 0, is_cut: false }
    }

    pub(super) const fn push(&mut self, mut parts: &[&str]) {
        while let ([part, rest @ ..], false) = (parts, self.is_cut) {
            self.is_cut = self.len + part.len() + Self::CUT.len() > self.bytes.len();
            let part = if self.is_cut { Self::CUT } else { part };
            let free = self.bytes.split_at_mut(self.len).1;
            free.split_at_mut(part.len()).0.copy_from_slice(part.as_bytes());
            self.len += part.len();
            parts = rest;
        }
    }

    pub(super) const fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}
