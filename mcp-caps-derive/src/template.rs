//! Parsing a resource's URI as an RFC 6570 template.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::quote_spanned;

pub enum Piece {
    Literal(String),
    Segment(String),
    Reserved(String),
    Query(String),
}

impl Piece {
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Literal(_) => None,
            Self::Segment(name) | Self::Reserved(name) | Self::Query(name) => Some(name),
        }
    }

    pub fn emit(&self, here: Span) -> TokenStream {
        let (variant, content) = match self {
            Self::Literal(content) => ("Literal", content),
            Self::Segment(name) => ("Segment", name),
            Self::Reserved(name) => ("Reserved", name),
            Self::Query(name) => ("Query", name),
        };
        let (variant, mut content) = (Ident::new(variant, here), Literal::string(content));
        content.set_span(here);
        quote_spanned!(here=> __mcp::Piece::#variant(#content))
    }
}

pub fn parse(template: &str) -> Result<Vec<Piece>, String> {
    let scheme = template.split_once(':').map_or("", |it| it.0);
    let is_scheme = |it: char| it.is_ascii_alphanumeric() || "+-.".contains(it);
    if !scheme.starts_with(|it: char| it.is_ascii_alphabetic()) || !scheme.chars().all(is_scheme) {
        return Err("a URI begins with a scheme, as in `note://{name}`".into());
    }
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((literal, after)) = rest.split_once('{') {
        push_literal(&mut pieces, literal)?;
        let closed = after.split_once('}').filter(|it| !it.0.contains('{'));
        let (expression, after) = closed.ok_or("a `{` has no `}`: close the variable")?;
        push_expression(&mut pieces, expression)?;
        rest = after;
    }
    push_literal(&mut pieces, rest)?;
    Ok(pieces)
}

fn push_literal(pieces: &mut Vec<Piece>, text: &str) -> Result<(), String> {
    match text
        .chars()
        .find(|it| it.is_whitespace() || it.is_control() || "}\"<>\\^`|".contains(*it))
    {
        Some('}') => Err("a `}` has no `{`: open the variable".into()),
        Some(other) => Err(format!("a URI cannot hold {other:?}: percent-encode it")),
        None if text.is_empty() => Ok(()),
        None => push(pieces, Piece::Literal(text.into())),
    }
}

fn push_expression(pieces: &mut Vec<Piece>, expression: &str) -> Result<(), String> {
    let operator = expression.chars().next().filter(|it| "+#./;?&".contains(*it));
    for (index, name) in expression[usize::from(operator.is_some())..].split(',').enumerate() {
        if name.ends_with('*') || name.contains(':') {
            return Err(format!(
                "`{name}` has a modifier, which cannot be matched: for several segments, write `{{+name}}`"
            ));
        }
        if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
            return Err(format!("`{{{expression}}}` needs a name of letters, digits and `_`"));
        }
        if pieces.iter().any(|it| it.variable() == Some(name)) {
            return Err(format!("`{name}` stands in the URI twice: rename one"));
        }
        let (lead, variable): (String, fn(String) -> Piece) = match (operator, index) {
            (Some('?' | '&'), _) => (String::new(), Piece::Query),
            (Some(';'), _) => (format!(";{name}="), Piece::Segment),
            (Some(each @ ('.' | '/')), _) => (each.into(), Piece::Segment),
            (Some('#'), 0) => ("#".into(), Piece::Reserved),
            (Some(_), 0) => (String::new(), Piece::Reserved),
            (Some(_), _) => (",".into(), Piece::Reserved),
            (None, 0) => (String::new(), Piece::Segment),
            (None, _) => (",".into(), Piece::Segment),
        };
        push_literal(pieces, &lead)?;
        push(pieces, variable(name.into()))?;
    }
    Ok(())
}

fn push(pieces: &mut Vec<Piece>, piece: Piece) -> Result<(), String> {
    let has_literal_query =
        pieces.iter().any(|it| matches!(it, Piece::Literal(text) if text.contains('?')));
    match (pieces.last(), &piece) {
        (_, Piece::Query(_)) if has_literal_query => {
            return Err("write every query parameter as a variable, as in `{?first,second}`".into());
        }
        (_, Piece::Query(_)) => {}
        (Some(Piece::Query(_)), _) => {
            return Err("query variables come last: move them to the end".into());
        }
        (Some(Piece::Segment(_) | Piece::Reserved(_)), Piece::Segment(_) | Piece::Reserved(_)) => {
            return Err(
                "two variables touch, so a URI cannot be split between them: put a `/` between"
                    .into(),
            );
        }
        _ => {}
    }
    pieces.push(piece);
    Ok(())
}
