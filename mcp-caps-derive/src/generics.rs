//! Keeping the compiler from advising a type parameter for an unknown type in a handler. The advice
//! is wrong there, and it makes the error differ from its twin in the row, so that both would show.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Generics};

const INERT: [&str; 7] = ["doc", "cfg", "allow", "deny", "expect", "must_use", "inline"];

/// Gives a head with no generics an empty `<>` of the macro's own, after the word `owner`.
pub fn closed_to_generics(
    head: TokenStream,
    owner: &str,
    generics: &Generics,
    attributes: &[Attribute],
) -> TokenStream {
    // Another macro might not expect it.
    let is_inert = |it: &Attribute| INERT.iter().any(|name| it.path().is_ident(name));
    if generics.lt_token.is_some() || !attributes.iter().all(is_inert) {
        return head;
    }
    let mut tokens: Vec<TokenTree> = head.into_iter().collect();
    let is_owner = |token: &TokenTree| matches!(token, TokenTree::Ident(it) if it == owner);
    if let Some(at) = tokens.iter().position(is_owner) {
        tokens.splice(at + 1..at + 1, quote!(<>));
    }
    tokens.into_iter().collect()
}
