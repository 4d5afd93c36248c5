//! `#[scope]`: a unit struct that stands for a scope.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Fields, ItemStruct, Type, parse::ParseStream, spanned::Spanned};

use crate::{
    attributes::documentation,
    errors::Errors,
    options::{Known, Options, Takes::*},
    support::{generated_at, in_scope},
};

const OPTIONS: &Known = &[("implies", List), ("crate", Value)];

pub fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(options, &[OPTIONS], &mut errors);
    let is_plain =
        |it: &ItemStruct| matches!(it.fields, Fields::Unit) && it.generics.params.is_empty();
    let Some(item) = syn::parse2::<ItemStruct>(tokens.clone()).ok().filter(is_plain) else {
        errors.push(&syn::Error::new(
            proc_macro2::Span::call_site(),
            "`#[scope]` goes on a unit struct, as in `struct Read;`",
        ));
        return quote!(#errors #tokens);
    };
    let (scope, name) =
        (&item.ident, options.leading.as_ref().map(syn::LitStr::value).unwrap_or_default());
    match &options.leading {
        None if errors.is_empty() => errors
            .at(scope, "this scope needs its name in a token, as in `#[scope(\"notes:read\")]`"),
        Some(text)
            if name.is_empty()
                || !name.bytes().all(|it| it.is_ascii_graphic() && !br#""\"#.contains(&it)) =>
        {
            errors.at(text, "a scope is one word of visible ASCII, with no `\"` or `\\`: declare a struct for each");
        }
        Some(text) if name == "offline_access" => {
            errors.at(text, "`offline_access` is between a client and its issuer: name a scope of this server's");
        }
        _ => {}
    }
    let mut implied = options.members("implies", named_by_type, &mut errors);
    for itself in implied.extract_if(.., |it| *scope == it.to_token_stream().to_string()) {
        errors.at(itself, "a scope cannot imply itself: remove it");
    }
    let description = documentation(&item.attrs).unwrap_or_else(|| quote!(""));
    let (types, places) = (implied.iter().map(type_of), 0..implied.len());
    let generated = in_scope(
        &options,
        &quote! {
            impl __mcp::Scope for #scope {
                const TYPE: __mcp::ScopeType = __mcp::ScopeType { name: #name, description: #description, implies: &[#(#types),*] };
            }
            #(
                #[diagnostic::do_not_recommend]
                impl<__Narrower, __Rest> __mcp::Implies<__Narrower, __mcp::Through<#places, __Rest>> for #scope
                where
                    #implied: __mcp::Implies<__Narrower, __Rest>,
                {}
            )*
        },
    );
    quote!(#errors #[allow(dead_code)] #tokens #generated)
}

pub fn type_of(scope: &Type) -> TokenStream {
    quote_spanned!(generated_at(scope.span())=> <#scope as __mcp::Scope>::TYPE)
}

fn named_by_type(input: ParseStream<'_>) -> syn::Result<Type> {
    match input.peek(syn::LitStr) {
        true => Err(input.error("name the struct of that scope, as in `implies(Read)`")),
        false => input.parse(),
    }
}
