//! A handler that is a free function. A type of the same name carries its row, so that one `use`
//! brings both.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use crate::{
    errors::Errors, function::Head, generics::closed_to_generics, handler::Handler, items::Item,
    kind::Kind, row::row, shared::Shared, support::in_scope,
};

/// What `#[server]` leaves in one attribute of each kind, so that the attribute's import is used.
pub const HANDLED: &str = "__handled_by_server";

pub fn expand(kind: Kind, options: TokenStream, tokens: TokenStream) -> TokenStream {
    if options.to_string() == HANDLED {
        return tokens;
    }
    let (mut errors, item) = (Errors::default(), Item::of(tokens.clone()));
    let Ok(mut head) = syn::parse2::<Head>(item.head()) else {
        let keyword = item.head.iter().find(|it| matches!(it, proc_macro2::TokenTree::Ident(_)));
        errors.at(keyword, format!("`#[{}]` goes on a function", kind.attribute()));
        return quote!(#errors #tokens);
    };
    let handler = Handler::read(kind, options, &mut head, &mut errors);
    let (visibility, function, body) = (&head.visibility, &handler.function, item.body);
    if let Some(receiver) = head.signature.receiver() {
        errors
            .at(receiver, format!("`{function}` is a method: put `#[server]` on its `impl` block"));
        return quote!(#errors #head #body);
    }
    let row = handler
        .is_callable
        .then(|| row(&handler, &function.to_token_stream(), &mut Shared::Nowhere));
    let check = handler
        .is_checked_late()
        .then(|| quote!(const _: &[__mcp::Handler] = <#function as __mcp::Part<()>>::HANDLERS;));
    let part = in_scope(
        &handler.options,
        &quote! {
            impl<__Server> __mcp::Part<__Server> for #function {
                const HANDLERS: &'static [__mcp::Handler] = &[#row];
            }
            #check
        },
    );
    let head = closed_to_generics(
        head.to_token_stream(),
        &function.to_string(),
        &head.signature.generics,
        &head.attributes,
    );
    quote! {
        #errors
        #head #body
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #function {}
        #part
    }
}
