//! Parsing a resource's URI as an RFC 6570 template.

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::quote_spanned;

pub enum Piece {
    Literal(String),
    Variable { name: String, operator: String, is_first: bool, is_exploded: bool },
}

impl Piece {
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Literal(_) => None,
            Self::Variable { name, .. } => Some(name),
        }
    }

    fn has_operator(&self, among: &[&str]) -> bool {
        matches!(self, Self::Variable { operator, .. } if among.contains(&&**operator))
    }

    pub fn emit(&self, here: Span) -> TokenStream {
        let text = |text: &str| {
            let mut literal = Literal::string(text);
            literal.set_span(here);
            literal
        };
        match self {
            Self::Literal(content) => {
                let content = text(content);
                quote_spanned!(here=> __mcp::Piece::Literal(#content))
            }
            Self::Variable { name, operator, is_first, is_exploded } => {
                let (name, operator) = (text(name), text(operator));
                let [is_first, is_exploded] =
                    [is_first, is_exploded].map(|it| Ident::new(&it.to_string(), here));
                quote_spanned! {here=>
                    __mcp::Piece::Variable(__mcp::Variable { name: #name, operator: #operator, is_first: #is_first, is_exploded: #is_exploded })
                }
            }
        }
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
    let has_operator = expression.starts_with(['+', '#', '.', '/', ';', '?', '&']);
    let (operator, variables) = expression.split_at(has_operator.into());
    for (index, variable) in variables.split(',').enumerate() {
        if variable.contains(':') {
            return Err(format!(
                "`{variable}` keeps only the start of a value, which cannot be read back: remove the `:` and its number"
            ));
        }
        let name = variable.strip_suffix('*').unwrap_or(variable);
        if name.is_empty() || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') {
            return Err(format!("`{{{expression}}}` needs a name of letters, digits and `_`"));
        }
        if pieces.iter().any(|it| it.variable() == Some(name)) {
            return Err(format!("`{name}` stands in the URI twice: rename one"));
        }
        let (is_first, is_exploded) = (index == 0, name != variable);
        push(
            pieces,
            Piece::Variable { name: name.into(), operator: operator.into(), is_first, is_exploded },
        )?;
    }
    Ok(())
}

fn push(pieces: &mut Vec<Piece>, piece: Piece) -> Result<(), String> {
    const QUERY: &[&str] = &["?", "&"];
    let has_literal_query =
        pieces.iter().any(|it| matches!(it, Piece::Literal(text) if text.contains('?')));
    let has_no_lead =
        piece.has_operator(&["", "+"]) && matches!(piece, Piece::Variable { is_first: true, .. });
    let mistake = match pieces.last() {
        _ if has_literal_query && piece.has_operator(&["?"]) => {
            "the query has begun already: go on with `{&name}`"
        }
        Some(last) if last.has_operator(QUERY) && !piece.has_operator(QUERY) => {
            "query variables come last: move them to the end"
        }
        Some(Piece::Variable { .. }) if has_no_lead => {
            "two variables touch, so a URI cannot be split between them: put a `/` between"
        }
        _ => {
            pieces.push(piece);
            return Ok(());
        }
    };
    Err(mistake.into())
}
