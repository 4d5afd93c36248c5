//! A function's head: all that the macros read of it.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    Attribute, FnArg, GenericParam, ReceiverKind, ReturnType, Safety, Signature, Visibility,
    parse::{Parse, ParseStream},
};

use crate::errors::Errors;

pub struct Head {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
}

impl Parse for Head {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self {
            attributes: input.call(Attribute::parse_outer)?,
            visibility: input.parse()?,
            signature: input.parse()?,
        })
    }
}

impl ToTokens for Head {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.attributes.iter().for_each(|attribute| attribute.to_tokens(tokens));
        self.visibility.to_tokens(tokens);
        self.signature.to_tokens(tokens);
    }
}

impl Head {
    /// Reports what keeps the function from being called as a handler, and gives whether it can be.
    pub fn is_callable(&self, errors: &mut Errors) -> bool {
        let signature = &self.signature;
        let mut mistakes: Vec<(TokenStream, &str)> = Vec::new();
        if let Some(FnArg::Receiver(receiver)) = signature.inputs.first() {
            match receiver.kind {
                ReceiverKind::Reference(_, _, None) => {}
                ReceiverKind::Reference(..) => mistakes.push((
                    receiver.to_token_stream(),
                    "calls run at the same time, so a handler takes `&self`: keep what changes in a `Mutex`",
                )),
                _ => mistakes.push((receiver.to_token_stream(), "a handler takes `&self`, or no `self` at all")),
            }
        }
        if let Some(generic) =
            signature.generics.params.iter().find(|it| !matches!(it, GenericParam::Lifetime(_)))
        {
            mistakes.push((generic.to_token_stream(), "a handler cannot be generic, because its schema must be known: use a concrete type"));
        }
        if let Safety::Unsafe(keyword) = &signature.safety {
            mistakes.push((
                keyword.to_token_stream(),
                "a handler cannot be `unsafe`: put an `unsafe` block inside it",
            ));
        }
        if let ReturnType::Type(_, output) = &signature.output {
            let output = output.to_token_stream();
            if has_impl_trait(&output) {
                mistakes.push((
                    output,
                    "name the type that this handler returns; for a future, write `async fn`",
                ));
            }
        }
        mistakes.iter().for_each(|(tokens, message)| errors.at(tokens, message));
        mistakes.is_empty()
    }
}

fn flatten(tokens: &TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) => flatten(&group.stream()),
        token => vec![token],
    };
    tokens.clone().into_iter().flat_map(open).collect()
}

fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(it)) if it.as_char() == character)
}

fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(it)) if it == word)
}

pub fn has_impl_trait(tokens: &TokenStream) -> bool {
    flatten(tokens).iter().any(|token| is_word(Some(token), "impl"))
}

/// Whether a type has a reference or a lifetime that is not `'static`.
pub fn borrows(tokens: &TokenStream) -> bool {
    let tokens = flatten(tokens);
    (0..tokens.len()).any(|at| {
        is_punct(tokens.get(at), '&') && !is_punct(tokens.get(at + 1), '\'')
            || is_punct(tokens.get(at), '\'') && !is_word(tokens.get(at + 1), "static")
    })
}

/// The type with `'_` for each of the function's own lifetimes, so that it can be named outside.
pub fn without_lifetimes(tokens: TokenStream) -> TokenStream {
    with_lifetime(tokens, "_")
}

pub fn with_static_lifetimes(tokens: TokenStream) -> TokenStream {
    with_lifetime(tokens, "static")
}

fn with_lifetime(tokens: TokenStream, lifetime: &str) -> TokenStream {
    let (tokens, mut changed) = (Vec::from_iter(tokens), Vec::<TokenTree>::new());
    for (at, token) in tokens.iter().enumerate() {
        let follows_quote = at > 0 && is_punct(tokens.get(at - 1), '\'');
        changed.push(match token {
            TokenTree::Ident(name) if follows_quote && name != "static" => {
                proc_macro2::Ident::new(lifetime, name.span()).into()
            }
            TokenTree::Group(group) => {
                let mut inner = proc_macro2::Group::new(
                    group.delimiter(),
                    with_lifetime(group.stream(), lifetime),
                );
                inner.set_span(group.span());
                inner.into()
            }
            token => token.clone(),
        });
        if lifetime == "static" && is_punct(Some(token), '&') && !is_punct(tokens.get(at + 1), '\'')
        {
            changed.extend(syn::Lifetime::new("'static", token.span()).into_token_stream());
        }
    }
    changed.into_iter().collect()
}
