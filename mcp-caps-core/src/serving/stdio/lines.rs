//! Splitting the input into lines, in bounded memory.

use tokio::io::AsyncReadExt;

use super::Input;
use crate::serving::outline::Outline;

const READ_BYTES: usize = 64 * 1024;

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    TooLarge(Outline),
}

pub(super) struct Lines {
    input: Input,
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next line starts, and how far it is known to have no end.
    start: usize,
    searched: usize,
    /// What is left of a line that has passed the limit.
    overflow: Option<Outline>,
}

impl Lines {
    pub(super) fn new(input: Input, limit: usize) -> Self {
        Self { input, limit, buffer: Vec::new(), start: 0, searched: 0, overflow: None }
    }

    /// The next line that has been read in full.
    pub(super) fn next(&mut self) -> Option<Line<'_>> {
        let end = memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
        let line = &self.buffer[self.start..end.unwrap_or(self.buffer.len())];
        self.searched = end.map_or(self.buffer.len(), |end| end + 1);
        if line.len() > self.limit || self.overflow.is_some() {
            self.overflow.get_or_insert_default().feed(line);
            self.start = self.searched;
            return end.and_then(|_| self.overflow.take()).map(Line::TooLarge);
        }
        self.start = end? + 1;
        Some(Line::Whole(line))
    }

    /// Reads more. At the end of the input it ends the last line and gives false. Safe to cancel.
    pub(super) async fn fill(&mut self) -> bool {
        self.buffer.drain(..self.start);
        (self.searched, self.start) = (self.searched - self.start, 0);
        if self.buffer.is_empty() {
            self.buffer.shrink_to(16 * READ_BYTES);
        }
        self.buffer.reserve(READ_BYTES);
        match self.input.read_buf(&mut self.buffer).await {
            Ok(0) => {}
            Ok(_) => return true,
            Err(error) => tracing::warn!(%error, "the input failed"),
        }
        self.buffer.push(b'\n');
        false
    }
}
