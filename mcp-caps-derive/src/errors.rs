use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

/// Every mistake found so far. Expansion goes on past each, so that all are reported at once.
#[derive(Default)]
pub struct Errors(TokenStream);

impl Errors {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(&syn::Error::new_spanned(tokens, message));
    }

    /// A mistake only in builds where all of `conditions` hold.
    pub fn at_if(
        &mut self,
        conditions: &[&TokenStream],
        tokens: impl ToTokens,
        message: impl Display,
    ) {
        let error = syn::Error::new_spanned(tokens, message).into_compile_error();
        self.0.extend(quote!(#(#conditions)* #error));
    }

    pub fn push(&mut self, error: &syn::Error) {
        self.0.extend(error.to_compile_error());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.push(&error)).ok()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| (strsim::jaro(&given.to_lowercase(), name), name));
    scored.filter(|it| it.0 > 0.75).max_by(|left, right| left.0.total_cmp(&right.0)).map(|it| it.1)
}
