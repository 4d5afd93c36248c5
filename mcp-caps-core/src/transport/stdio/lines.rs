//! Splitting the input into lines, in bounded memory.

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::wire::Scan;

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;

const READ_BYTES: usize = 64 * 1024;

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    TooLarge(Scan),
}

pub(super) struct Lines {
    input: Input,
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next line starts, and how far it is known to have no end.
    start: usize,
    searched: usize,
    last_read: usize,
    /// What is left of a line that has passed the limit.
    too_large: Option<Scan>,
}

impl Lines {
    pub(super) fn new(input: Input, limit: usize) -> Self {
        Self {
            input,
            limit,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            last_read: 0,
            too_large: None,
        }
    }

    /// The next line that has been read in full.
    pub(super) fn next(&mut self) -> Option<Line<'_>> {
        let end = memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
        let line = &self.buffer[self.start..end.unwrap_or(self.buffer.len())];
        self.searched = end.map_or(self.buffer.len(), |end| end + 1);
        if line.len() > self.limit || self.too_large.is_some() {
            self.too_large.get_or_insert_default().feed(line);
            self.start = self.searched;
            return end.and_then(|_| self.too_large.take()).map(Line::TooLarge);
        }
        self.start = end? + 1;
        Some(Line::Whole(line))
    }

    /// Whether the last read took so much that more is probably waiting.
    pub(super) fn is_in_burst(&self) -> bool {
        self.last_read >= READ_BYTES / 2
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
            Ok(bytes) => {
                self.last_read = bytes;
                return true;
            }
            Err(error) => tracing::warn!(%error, "the input failed"),
        }
        self.buffer.push(b'\n');
        false
    }
}
