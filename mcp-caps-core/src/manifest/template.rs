//! Matching and expanding the URI templates that the macros have parsed.

use std::{
    path::{Component, Path},
    sync::OnceLock,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex_lite::Regex;

use crate::schema::{Object, excerpt};

#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Template {
    pub text: &'static str,
    pub pieces: &'static [Piece],
}

#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Piece {
    Literal(&'static str),
    /// A variable within one path segment.
    Segment(&'static str),
    /// A variable that may hold reserved characters, such as `/`.
    Reserved(&'static str),
    /// A query parameter, which may be left out.
    Query(&'static str),
}

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED: &AsciiSet = &SEGMENT.remove(b'/');

impl Template {
    pub(crate) fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Literal(_) => None,
            Piece::Segment(name) | Piece::Reserved(name) | Piece::Query(name) => Some(*name),
        })
    }

    pub(crate) fn is_fixed(&self) -> bool {
        self.variables().next().is_none()
    }

    /// How much of a matching URI is fixed text. Of two matches, the more specific one wins.
    pub(crate) fn specificity(&self) -> (usize, bool) {
        let is_reserved = |piece: &Piece| matches!(piece, Piece::Reserved(_));
        (self.literals().map(str::len).sum(), !self.pieces.iter().any(is_reserved))
    }

    /// The URI with `values` for the variables, in their order. `None` if the number is wrong.
    pub(crate) fn expand(&self, values: &[String]) -> Option<String> {
        let mut uri = String::new();
        let mut values = values.iter();
        for piece in self.pieces {
            match piece {
                Piece::Literal(text) => uri.push_str(text),
                Piece::Segment(_) => uri.extend(utf8_percent_encode(values.next()?, SEGMENT)),
                Piece::Reserved(_) => uri.extend(utf8_percent_encode(values.next()?, RESERVED)),
                Piece::Query(name) => {
                    let Some(value) = values.next() else { break };
                    let separator = if uri.contains('?') { '&' } else { '?' };
                    uri += &format!("{separator}{name}={}", utf8_percent_encode(value, SEGMENT));
                }
            }
        }
        values.next().is_none().then_some(uri)
    }

    /// The [`segments`] that every matching URI has.
    pub(crate) fn fixed_segments(&self) -> impl Iterator<Item = &'static str> {
        self.literals()
            .flat_map(|text| {
                let mut inner = segments(text).skip(1).collect::<Vec<_>>();
                inner.pop();
                inner
            })
            .chain(self.fixed_last_segment())
    }

    fn fixed_last_segment(&self) -> Option<&'static str> {
        match self.pieces.iter().rfind(|piece| !matches!(piece, Piece::Query(_)))? {
            Piece::Literal(text) => segments(text).skip(1).last(),
            _ => None,
        }
    }

    fn literals(&self) -> impl Iterator<Item = &'static str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Literal(text) => Some(*text),
            _ => None,
        })
    }

    fn has_query(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Query(_)))
    }
}

pub(crate) fn segments(uri: &str) -> impl Iterator<Item = &str> {
    uri.split(['/', '?'])
}

/// Matches URIs against one template, in time linear in their length.
pub(crate) struct Matcher {
    template: Template,
    pattern: OnceLock<Regex>,
}

impl Matcher {
    pub(crate) fn new(template: Template) -> Self {
        Self { template, pattern: OnceLock::new() }
    }

    /// The decoded variables of `uri`, or `None` if it belongs to another template.
    pub(crate) fn variables_of(&self, uri: &str) -> Option<Result<Object, String>> {
        let (path, query) = match uri.split_once('?') {
            Some(parts) if self.template.has_query() => parts,
            _ => (uri, ""),
        };
        if !self.has_fixed_ends(path) {
            return None;
        }
        let captures = self.pattern.get_or_init(|| self.compile()).captures(path)?;
        let in_path = self.template.variables().zip(captures.iter().skip(1).flatten());
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let in_query = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));

        let mut variables = Object::new();
        for (name, encoded) in in_path.map(|(name, it)| (name, it.as_str())).chain(in_query) {
            let Ok(value) = percent_decode_str(encoded).decode_utf8() else {
                return Some(Err(format!("`{}` does not decode to UTF-8", excerpt(name))));
            };
            if variables.insert(name.to_owned(), value.into()).is_some() {
                return Some(Err(format!("`{}` is given twice", excerpt(name))));
            }
        }
        Some(Ok(variables))
    }

    /// A cheap test that spares compiling the pattern of most other templates.
    fn has_fixed_ends(&self, path: &str) -> bool {
        let pieces = self.template.pieces;
        !matches!(pieces.first(), Some(Piece::Literal(text)) if !path.starts_with(text))
            && !matches!(pieces.last(), Some(Piece::Literal(text)) if !path.ends_with(text))
            && self.template.literals().all(|text| path.contains(text))
    }

    fn compile(&self) -> Regex {
        let pieces = self.template.pieces.iter().map(|piece| match piece {
            Piece::Literal(text) => regex_lite::escape(text),
            Piece::Segment(_) => "([^/?#]+)".into(),
            Piece::Reserved(_) => "(.+)".into(),
            Piece::Query(_) => String::new(),
        });
        Regex::new(&format!("(?s)^{}$", pieces.collect::<String>())).expect("literals are escaped")
    }
}

/// Whether joining `value` to a folder could name something outside it, on any platform.
pub(crate) fn escapes_its_folder(value: &str) -> bool {
    let has_drive = matches!(value.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    has_drive
        || value.starts_with(['/', '\\'])
        || value.contains('\0')
        || value.split(['/', '\\']).any(|segment| segment == "..")
        || matches!(Path::new(value).components().next(), Some(Component::Prefix(_)))
}
