//! The options inside an attribute's parentheses.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{
    Attribute, Expr, LitBool, LitStr, Meta, Token,
    ext::IdentExt,
    parse::{ParseStream, Parser},
    punctuated::Punctuated,
};

use crate::errors::{Errors, nearest};

/// What follows an option's name.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// Nothing, or `= true`, or `= false`.
    Flag,
    /// `= "text"`.
    Text,
    /// Like `Text`, any number of times.
    Texts,
    /// `= expression`.
    Value,
    /// Like `List`, where `= expression` stands for `(src = expression)`.
    Sources,
    /// Nothing, or `= expression`.
    MaybeValue,
    /// `(..)`, any number of times.
    List,
}

pub type Known = [(&'static str, Takes)];

struct Given {
    name: &'static str,
    key: Ident,
    value: TokenStream,
}

#[derive(Default)]
pub struct Options {
    /// A string before the first option.
    pub leading: Option<LitStr>,
    given: Vec<Given>,
}

impl Options {
    pub fn parse(tokens: TokenStream, known: &[&Known], errors: &mut Errors) -> Self {
        let mut options = Self::default();
        if !tokens.is_empty() {
            let parsed =
                (|input: ParseStream<'_>| options.read(input, known, errors)).parse2(tokens);
            errors.keep(parsed);
        }
        options
    }

    /// The options of every `#[name(..)]` among `attributes`, for an attribute with no leading string.
    pub fn of_attributes(
        attributes: &[Attribute],
        name: &str,
        known: &[&Known],
        errors: &mut Errors,
    ) -> Self {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|it| it.path().is_ident(name)) {
            let parsed = attribute
                .parse_args_with(|input: ParseStream<'_>| options.read(input, known, errors));
            errors.keep(parsed);
        }
        options.reject_leading(errors);
        options
    }

    pub fn reject_leading(&self, errors: &mut Errors) {
        if let Some(text) = &self.leading {
            errors.at(text, format!("name the option, as in `name = {:?}`", text.value()));
        }
    }

    fn read(
        &mut self,
        input: ParseStream<'_>,
        known: &[&Known],
        errors: &mut Errors,
    ) -> syn::Result<()> {
        if input.peek(LitStr) {
            self.leading = Some(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
        }
        while !input.is_empty() {
            let key = input.call(Ident::parse_any)?;
            let written = if input.parse::<Option<Token![=]>>()?.is_some() {
                Written::Assigned(input.parse::<Expr>()?.into_token_stream())
            } else if input.peek(syn::token::Paren) {
                let list;
                syn::parenthesized!(list in input);
                Written::List(list.parse()?)
            } else {
                Written::Bare
            };
            if let Err(message) = self.add(&key, written, known) {
                errors.at(&key, message);
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    fn add(&mut self, key: &Ident, written: Written, known: &[&Known]) -> Result<(), String> {
        let known = || known.iter().copied().flatten();
        let Some(&(name, takes)) = known().find(|it| key == it.0) else {
            let names: Vec<&str> = known().map(|it| it.0).collect();
            return Err(match nearest(&key.to_string(), names.iter().copied()) {
                Some(name) => format!("unknown option `{key}`: did you mean `{name}`?"),
                None if key == "description" => {
                    "the description is the doc comment: write it after `///`".into()
                }
                None => {
                    format!("unknown option `{key}`: the options here are {}", names.join(", "))
                }
            });
        };
        if !matches!(takes, Takes::Texts | Takes::Sources | Takes::List) && self.key(name).is_some()
        {
            return Err(format!("`{name}` is given twice: remove one"));
        }
        let value = match (takes, written) {
            (Takes::Flag, Written::Bare) => LitBool::new(true, key.span()).into_token_stream(),
            (Takes::MaybeValue, Written::Bare) => TokenStream::new(),
            (Takes::Flag, Written::Assigned(value))
                if syn::parse2::<LitBool>(value.clone()).is_ok() =>
            {
                value
            }
            (Takes::Text | Takes::Texts, Written::Assigned(value))
                if syn::parse2::<LitStr>(value.clone()).is_ok() =>
            {
                value
            }
            (Takes::Value | Takes::MaybeValue, Written::Assigned(value)) => value,
            (Takes::Sources, Written::Assigned(value)) => quote::quote!(src = #value),
            (Takes::List | Takes::Sources, Written::List(list)) => list,
            (Takes::Flag, _) => return Err(format!("write `{name}`, or `{name} = false`")),
            (Takes::Text | Takes::Texts, _) => return Err(format!("write `{name} = \"..\"`")),
            (Takes::List, _) => return Err(format!("write `{name}(..)`")),
            _ => return Err(format!("write `{name} = ..`")),
        };
        self.given.push(Given { name, key: key.clone(), value });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.given.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &Ident> {
        self.given.iter().map(|it| &it.key)
    }

    pub fn key(&self, name: &str) -> Option<&Ident> {
        self.given.iter().find(|it| it.name == name).map(|it| &it.key)
    }

    pub fn values(&self, name: &str) -> Vec<&TokenStream> {
        self.given.iter().filter(|it| it.name == name).map(|it| &it.value).collect()
    }

    pub fn value(&self, name: &str) -> Option<&TokenStream> {
        self.given.iter().find(|it| it.name == name).map(|it| &it.value)
    }

    pub fn text(&self, name: &str) -> Option<LitStr> {
        syn::parse2(self.value(name)?.clone()).ok()
    }

    pub fn texts(&self, name: &str) -> Vec<LitStr> {
        self.values(name).into_iter().filter_map(|it| syn::parse2(it.clone()).ok()).collect()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| value.to_string() == "true")
    }

    /// The members of every `name(..)`.
    pub fn members<T>(
        &self,
        name: &str,
        parse: fn(ParseStream<'_>) -> syn::Result<T>,
        errors: &mut Errors,
    ) -> Vec<T> {
        let list = |input: ParseStream<'_>| {
            Punctuated::<T, Token![,]>::parse_terminated_with(input, parse)
        };
        self.values(name)
            .into_iter()
            .filter_map(|it| errors.keep(list.parse2(it.clone())))
            .flatten()
            .collect()
    }
}

/// Takes off a constant or a macro that stands where the leading string belongs, and gives it.
pub fn take_computed(tokens: &mut TokenStream) -> Option<Expr> {
    let first = |input: ParseStream<'_>| {
        Ok((input.parse::<Expr>()?, input.parse::<Option<Token![,]>>()?, input.parse()?))
    };
    let (computed, _, rest) = first.parse2(tokens.clone()).ok()?;
    let is_computed = match &computed {
        Expr::Path(it) => {
            it.path.get_ident().is_none_or(|it| it.to_string().starts_with(char::is_uppercase))
        }
        other => matches!(other, Expr::Macro(_)),
    };
    is_computed.then(|| {
        *tokens = rest;
        computed
    })
}

enum Written {
    Bare,
    Assigned(TokenStream),
    List(TokenStream),
}

/// What stands in an attribute's parentheses, if it has any.
pub fn arguments(meta: &Meta) -> syn::Result<TokenStream> {
    match meta {
        Meta::Path(_) => Ok(TokenStream::new()),
        meta => Ok(meta.require_list()?.tokens.clone()),
    }
}
