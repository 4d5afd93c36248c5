//! `#[derive(Choice)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Fields, LitStr, ext::IdentExt};

use crate::{
    attributes::documentation,
    errors::Errors,
    options::{Options, Takes::*},
    support::in_scope,
};

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let options =
        Options::of_attributes(&input.attrs, "choice", &[&[("crate", Value)]], &mut errors);
    let variants = match &input.data {
        Data::Enum(data) if !data.variants.is_empty() => data.variants.iter().collect(),
        _ => {
            errors.at(
                &input.ident,
                "a choice is an enum with at least one variant: for a struct, derive `Form`",
            );
            Vec::new()
        }
    };
    let (mut members, mut values, mut titles) = (Vec::new(), Vec::new(), Vec::new());
    for variant in variants {
        let options = Options::of_attributes(
            &variant.attrs,
            "choice",
            &[&[("name", Text), ("title", Value)]],
            &mut errors,
        );
        let value = options.text("name").unwrap_or_else(|| {
            LitStr::new(&variant.ident.unraw().to_string(), variant.ident.span())
        });
        if !matches!(variant.fields, Fields::Unit) {
            errors.at(&variant.fields, "a choice cannot hold data: make this a field of the form");
        } else if values.contains(&value.value()) {
            errors.at(&value, "two variants have this name: change one");
        } else {
            let title = options.value("title").cloned().or_else(|| documentation(&variant.attrs));
            titles.push(title.map_or(quote!(__mcp::None), |title| quote!(__mcp::Some(#title))));
            values.push(value.value());
            members.push(&variant.ident);
        }
    }
    let rest = (!errors.is_empty()).then(|| quote!(_ => "",));
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    let choice = in_scope(
        &options,
        &quote! {
            impl #generics __mcp::Choice for #name #arguments #bounds {
                const OPTIONS: &'static [(&'static str, __mcp::Option<&'static str>)] = &[#((#values, #titles)),*];

                fn from_value(value: &str) -> __mcp::Option<Self> {
                    match value {
                        #(#values => __mcp::Some(Self::#members),)*
                        _ => __mcp::None,
                    }
                }

                fn value(&self) -> &'static str {
                    match self {
                        #(Self::#members => #values,)*
                        #rest
                    }
                }
            }
        },
    );
    quote!(#errors #choice)
}
