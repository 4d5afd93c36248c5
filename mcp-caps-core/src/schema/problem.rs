//! Saying what is wrong with a value, briefly enough for a model to act on.

use std::fmt;

/// Where a value stands. It lives on the stack, so a correct value costs no allocation.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Member(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Member(Self::Root, name) => write!(f, "{}", excerpt(name)),
            Self::Member(parent, name) => write!(f, "{parent}.{}", excerpt(name)),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// Everything that is wrong with one value.
#[derive(Debug, Default)]
pub(crate) struct Problems {
    listed: Vec<String>,
    count: usize,
}

impl Problems {
    const MOST_LISTED: usize = 50;

    pub(crate) fn add(&mut self, place: impl fmt::Display, problem: impl FnOnce() -> String) {
        self.count += 1;
        if self.listed.len() < Self::MOST_LISTED {
            self.listed.push(match place.to_string() {
                place if place.is_empty() => problem(),
                place => format!("`{place}`: {}", problem()),
            });
        }
    }

    pub(crate) fn into_result(self) -> Result<(), Self> {
        if self.count == 0 { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.listed.join("; "))?;
        match self.count - self.listed.len() {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}

/// The start of text from the client, so that an error is never as large as its cause.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn plain(name: &str) -> String {
    excerpt(name).replace(['_', '-'], "").to_lowercase()
}

/// Whether `given` is `known` in another style, or with a slip.
pub(crate) fn is_near_miss(given: &str, known: &str) -> bool {
    let known = plain(known);
    strsim::osa_distance(&plain(given), &known) <= (known.len() + 2) / 6
}

/// ` (did you mean …?)` with the nearest of `known`, or nothing if none is near.
pub(crate) fn did_you_mean<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let given = plain(given);
    known
        .into_iter()
        .map(|name| (strsim::jaro(&given, &plain(name)), name))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| format!(" (did you mean `{name}`?)"))
        .unwrap_or_default()
}
