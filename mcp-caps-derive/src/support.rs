use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};

use crate::options::Options;

/// Wraps generated items in a scope where `__mcp` names the support module, under whatever name
/// the user's crate has for mcp-caps.
pub fn in_scope(options: &Options, items: &TokenStream) -> TokenStream {
    let root = options.value("crate").cloned().unwrap_or_else(|| match crate_name("mcp-caps") {
        Ok(FoundCrate::Name(name)) => {
            let name = format_ident!("{name}");
            quote!(::#name)
        }
        _ => quote!(::mcp_caps),
    });
    quote! {
        const _: () = {
            use #root::__private::{self as __mcp, Infallible as _, Inferred as _, ProduceInfallible as _, UnknownType as _};
            #items
        };
    }
}

/// Errors point at the user's tokens, while lints know the code as the macro's.
pub fn generated_at(span: Span) -> Span {
    span.resolved_at(Span::call_site())
}
