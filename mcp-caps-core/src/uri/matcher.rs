//! Matching URIs against one template, in time linear in their length.

use std::{ops::Range, sync::OnceLock};

use percent_encoding::percent_decode_str;
use regex_lite::{Regex, escape};
use serde_json::Value;

use super::{
    confine::{climbs, escapes_its_folder},
    normal::{caseless_parts, decoded, with_plain_escapes},
    template::{Piece, Template, Variable},
};
use crate::schema::{Object, excerpt, members};

/// What the parameter behind a variable takes.
#[derive(Clone, Copy)]
pub(crate) struct Takes {
    pub(crate) is_list: bool,
    pub(crate) is_required: bool,
}

/// A URI in which a value is empty is legal, but belongs first to any template that needs none.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Values {
    Filled,
    MayBeEmpty,
}

pub(crate) struct Matcher {
    pub(super) template: Template,
    variables: Vec<(&'static Variable, Takes)>,
    is_confined: bool,
    patterns: [OnceLock<Regex>; 2],
}

impl Matcher {
    pub(crate) fn new(
        template: Template,
        is_confined: bool,
        takes: impl Fn(&str) -> Takes,
    ) -> Self {
        let variables = template.variables().map(|it| (it, takes(it.name))).collect();
        Self { template, variables, is_confined, patterns: Default::default() }
    }

    /// The decoded variables of a URI with plain escapes, or `None` if it is another template's.
    pub(super) fn variables_of(&self, uri: &str, values: Values) -> Option<Result<Object, String>> {
        let (path, query) = self.split_query(uri);
        let pattern = &self.patterns[values as usize];
        // This spares compiling the patterns of most other templates.
        if pattern.get().is_none() && !self.has_literals(path) {
            return None;
        }
        let captures = pattern.get_or_init(|| self.compile(values)).captures(path)?;
        let spans: Vec<_> = captures.iter().skip(1).map(|it| it.map(|it| it.range())).collect();
        Some(self.read(path, &spans, query))
    }

    fn has_literals(&self, path: &str) -> bool {
        let path = path.to_ascii_lowercase();
        self.template
            .literals()
            .all(|it| path.contains(&with_plain_escapes(it).to_ascii_lowercase()))
    }

    /// If the variables of `{?..}` are left out, a query begins at the `&` of `{&..}`.
    fn split_query<'a>(&self, uri: &'a str) -> (&'a str, &'a str) {
        let in_query = || self.variables.iter().map(|it| it.0).filter(|it| it.is_in_query());
        let is_marked =
            in_query().next().is_some() && !self.template.literals().any(|it| it.contains('?'));
        let continuing = || {
            let continuing = in_query().filter(|it| it.operator == "&");
            continuing.filter_map(|it| uri.find(&format!("&{}=", it.name))).min()
        };
        let start = is_marked.then(|| uri.find('?')).flatten().or_else(continuing);
        start.map_or((uri, ""), |at| (&uri[..at], &uri[at + 1..]))
    }

    fn read(
        &self,
        path: &str,
        spans: &[Option<Range<usize>>],
        query: &str,
    ) -> Result<Object, String> {
        let mut given = Object::new();
        for ((variable, takes), span) in self.variables.iter().zip(spans) {
            let Some(text) = span.clone().map(|it| &path[it]) else { continue };
            let is_split = takes.is_list && variable.is_exploded;
            for part in
                text.splitn(if is_split { usize::MAX } else { 1 }, variable.item_separator())
            {
                let unnamed =
                    part.strip_prefix(variable.name).map(|it| it.strip_prefix('=').unwrap_or(it));
                self.add(
                    &mut given,
                    variable.name,
                    unnamed.filter(|_| variable.operator == ";").unwrap_or(part),
                )?;
            }
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            self.add(&mut given, name, value)?;
        }
        // An empty list expands to nothing.
        for (variable, _) in self.variables.iter().filter(|it| it.1.is_list && it.1.is_required) {
            given.entry(variable.name).or_insert(Value::Array(Vec::new()));
        }
        let is_rooted = |it: &Value| matches!(members(it), [first, _, ..] if first == "");
        if self.is_confined && (given.values().any(is_rooted) || escapes_together(path, spans)) {
            return Err("together, its variables make an absolute path or hold `..`".into());
        }
        Ok(given)
    }

    fn add(&self, given: &mut Object, name: &str, encoded: &str) -> Result<(), String> {
        let problem = |problem| format!("`{}` {problem}", excerpt(name));
        let decode = |encoded| match percent_decode_str(encoded).decode_utf8() {
            Ok(text) if self.is_confined && escapes_its_folder(&text) => {
                Err(problem("is an absolute path, or holds `..` or a NUL"))
            }
            Ok(text) => Ok(Value::from(text)),
            Err(_) => Err(problem("does not decode to UTF-8")),
        };
        let list = self.variables.iter().find(|it| it.0.name == name && it.1.is_list);
        let value = match (list.map(|it| it.0.is_exploded), given.get_mut(name)) {
            (Some(true), Some(Value::Array(items))) => {
                return decode(encoded).map(|it| items.push(it));
            }
            (_, Some(_)) => return Err(problem("is given twice")),
            (Some(true), None) => vec![decode(encoded)?].into(),
            (Some(false), None) if encoded.is_empty() => Value::Array(Vec::new()),
            (Some(false), None) => encoded.split(',').map(decode).collect::<Result<_, _>>()?,
            (None, None) => decode(encoded)?,
        };
        given.insert(name.into(), value);
        Ok(())
    }

    /// One group for each variable before the query.
    fn compile(&self, values: Values) -> Regex {
        let in_path: Vec<_> = self.variables.iter().filter(|it| !it.0.is_in_query()).collect();
        let may_be_absent = |takes: &Takes| takes.is_list || !takes.is_required;
        let (mut pattern, mut so_far, mut at) = (String::from("(?s)^"), String::new(), 0);
        // Whether some variable of this expression has certainly come before.
        let mut is_open = false;
        for piece in self.template.pieces {
            let variable = match piece {
                Piece::Literal(text) => {
                    pattern += &literal(&with_plain_escapes(text), &mut so_far);
                    continue;
                }
                Piece::Variable(variable) if variable.is_in_query() => break,
                Piece::Variable(variable) => variable,
            };
            let (takes, later) = (in_path[at].1, &in_path[at + 1..]);
            // A value is as short as it can be if a later one may be absent, which it would swallow.
            let is_lazy = variable.operator != ";" && later.iter().any(|it| may_be_absent(&it.1));
            let has_next = later.first().is_some_and(|it| !it.0.is_first && may_be_absent(&it.1));
            let value =
                value_pattern(variable, takes, values, has_next) + if is_lazy { "?" } else { "" };
            let (opener, separator) = (escape(variable.opener()), escape(variable.separator()));
            let mut rest_of_expression = later.iter().take_while(|it| !it.0.is_first);
            let opening = if variable.is_first { &opener } else { "" };
            is_open &= !variable.is_first;
            pattern += &match (may_be_absent(&takes), is_open) {
                (false, true) => format!("{separator}({value})"),
                (false, false) => format!("{opening}({value})"),
                // Before the first variable that must be there, each has its separator behind it.
                (true, false) if rest_of_expression.any(|it| !may_be_absent(&it.1)) => {
                    format!("{opening}(?:({value}){separator})?")
                }
                (true, _) if variable.is_first => format!("(?:{opener}({value}))?"),
                (true, _) => format!("(?:{separator}({value}))?"),
            };
            is_open |= !may_be_absent(&takes);
            so_far.extend([variable.opener(), "x"]);
            at += 1;
        }
        Regex::new(&(pattern + "$")).expect("literals are escaped")
    }
}

/// The pattern of fixed text that follows `so_far`.
fn literal(text: &str, so_far: &mut String) -> String {
    let start = so_far.len();
    so_far.push_str(text);
    let caseless = caseless_parts(so_far);
    let letter =
        |(at, it): (usize, char)| match caseless.iter().any(|part| part.contains(&(start + at))) {
            true if it.is_ascii_alphabetic() => format!("(?i:{it})"),
            _ => escape(&it.to_string()),
        };
    text.char_indices().map(letter).collect()
}

/// `has_next` says that an optional variable follows in the same expression.
fn value_pattern(variable: &Variable, takes: Takes, values: Values, has_next: bool) -> String {
    let is_repeated = takes.is_list && variable.is_exploded;
    if variable.operator == ";" {
        let one = format!("{}(?:=[^/?#;]*)?", variable.name);
        return if is_repeated { format!("{one}(?:;{one})*") } else { one };
    }
    let character = match variable.operator {
        "+" | "#" => ".",
        "/" if is_repeated => "[^?#]",
        "" if has_next && !takes.is_list => "[^/?#,]",
        _ => "[^/?#]",
    };
    // With nothing before it, an empty value could not be told from none.
    let is_told_apart =
        takes.is_required && !takes.is_list || !variable.is_first || !variable.opener().is_empty();
    let times = if values == Values::MayBeEmpty && is_told_apart { "*" } else { "+" };
    format!("{character}{times}")
}

/// A handler may join several variables with the text between them, as `{name}.{ext}`.
fn escapes_together(path: &str, spans: &[Option<Range<usize>>]) -> bool {
    let spans: Vec<_> = spans.iter().flatten().collect();
    let mut runs = spans
        .iter()
        .enumerate()
        .flat_map(|(at, first)| spans[at..].iter().map(|last| first.start..last.end));
    climbs(&decoded(path.split_once(':').map_or(path, |it| it.1)))
        || runs.any(|run| escapes_its_folder(&decoded(&path[run])))
}
