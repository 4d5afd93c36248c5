//! `#[derive(Form)]`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Data, DeriveInput, Field, Fields, LitStr, ext::IdentExt, spanned::Spanned};

use crate::{
    attributes::documentation,
    errors::Errors,
    options::{Known, Options, Takes::*},
    support::{generated_at, in_scope},
};

const OPTIONS: &Known = &[
    ("name", Text),
    ("title", Value),
    ("default", MaybeValue),
    ("min", Value),
    ("max", Value),
    ("min_length", Value),
    ("max_length", Value),
    ("format", Text),
    ("enum_names", Flag),
];
const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::of_attributes(&input.attrs, "form", &[&[("crate", Value)]], &mut errors);
    let answers = Ident::new("_answers", Span::mixed_site());
    let mut descriptions = Vec::new();
    let reading = match &input.data {
        Data::Struct(data) if matches!(data.fields, Fields::Named(_)) => {
            let mut names = Vec::new();
            let mut read = |field: &Field| {
                let (name, description) = describe(field, &mut errors);
                if names.contains(&name.value()) {
                    errors.at(&name, "two fields have this name: change one");
                }
                names.push(name.value());
                descriptions.push(description);
                let (member, ty) = (&field.ident, &field.ty);
                quote_spanned!(generated_at(ty.span())=> #member: <#ty as __mcp::FormField<_, _>>::take(#answers, #name)?)
            };
            let members: Vec<TokenStream> = data.fields.iter().map(&mut read).collect();
            quote!(__mcp::Ok(Self { #(#members),* }))
        }
        other => {
            errors.at(
                &input.ident,
                match other {
                    Data::Enum(_) => {
                        "a form is a struct: for an enum to pick from, derive `Choice`"
                    }
                    _ => "a form is a struct with named fields: name them",
                },
            );
            quote!(::core::unreachable!())
        }
    };
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    // Placed there, an error in a field's type reads as it does in the struct, and so shows once.
    let keyword = syn::Token![impl](name.span());
    let form = in_scope(
        &options,
        &quote! {
            #keyword #generics __mcp::Form for #name #arguments #bounds {
                fn fields() -> __mcp::Vec<__mcp::Description> {
                    ::std::vec![#(#descriptions),*]
                }

                fn read(#answers: &mut __mcp::FormAnswers) -> __mcp::Result<Self> {
                    #reading
                }
            }
        },
    );
    quote!(#errors #form)
}

/// The field's name on the wire, and the expression that describes it.
fn describe(field: &Field, errors: &mut Errors) -> (LitStr, TokenStream) {
    let options = Options::of_attributes(&field.attrs, "form", &[OPTIONS], errors);
    let member = field.ident.as_ref().expect("the fields are named");
    let name = options
        .text("name")
        .unwrap_or_else(|| LitStr::new(&member.unraw().to_string(), member.span()));
    if let Some(format) = options.text("format").filter(|it| !FORMATS.contains(&&*it.value())) {
        errors.at(format, format!("the formats of a form are {}", FORMATS.join(", ")));
    }
    let setting = |key: &Ident| {
        let option = key.to_string();
        let (value, span) = (options.value(&option)?, generated_at(key.span()));
        Some(match option.as_str() {
            "title" => quote_spanned!(span=> .words("title", #value)),
            "default" if value.is_empty() => {
                quote_spanned!(span=> .default(::core::default::Default::default()))
            }
            "default" if options.text("default").is_some() => {
                quote_spanned!(span=> .default(::std::string::String::from(#value)))
            }
            "default" => quote_spanned!(span=> .default(#value)),
            "min" => quote_spanned!(span=> .bound("minimum", #value)),
            "max" => quote_spanned!(span=> .bound("maximum", #value)),
            "min_length" => quote_spanned!(span=> .length("min", #value)),
            "max_length" => quote_spanned!(span=> .length("max", #value)),
            "format" => quote_spanned!(span=> .format(#value)),
            "enum_names" if options.is_on("enum_names") => quote_spanned!(span=> .enum_names()),
            _ => return None,
        })
    };
    let settings = options.keys().filter_map(setting);
    let (description, ty) = (documentation(&field.attrs).into_iter(), &field.ty);
    let described = quote_spanned! {generated_at(ty.span())=>
        <#ty as __mcp::FormField<_, _>>::field(#name) #(.words("description", #description))* #(#settings)* .done()
    };
    (name, described)
}
