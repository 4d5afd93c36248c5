//! Reading the standard attributes: `doc` and `cfg`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, ExprLit, Lit, LitStr, Meta};

/// The doc comment as a constant expression, or `None` if there is none.
pub fn documentation(attributes: &[Attribute]) -> Option<TokenStream> {
    let values: Vec<&Expr> = attributes
        .iter()
        .filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
            _ => None,
        })
        .collect();
    let literal = |value: &&Expr| match value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
        _ => None,
    };
    let Some(texts) = values.iter().map(literal).collect::<Option<Vec<_>>>() else {
        return Some(quote!(::core::concat!(#(#values, "\n"),*).trim_ascii()));
    };
    let texts = texts.join("\n");
    let lines: Vec<&str> =
        texts.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    let text = lines.join("\n");
    (!text.trim().is_empty())
        .then(|| LitStr::new(text.trim(), attributes[0].pound_token.span).into_token_stream())
}

/// The `#[cfg]` attributes, to repeat on whatever is generated for the item.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    attributes
        .iter()
        .filter(|it| it.path().is_ident("cfg"))
        .map(ToTokens::to_token_stream)
        .collect()
}
