//! Values that rows have in common. The compiler checks and evaluates a constant once, but an
//! expression wherever it stands.

use std::collections::HashMap;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;

pub enum Shared {
    /// A free function has one row, so its values stay in place.
    Nowhere,
    Constants {
        prefix: String,
        numbers: HashMap<String, usize>,
        items: TokenStream,
    },
}

impl Shared {
    pub fn in_constants(prefix: String) -> Self {
        Self::Constants { prefix, numbers: HashMap::new(), items: TokenStream::new() }
    }

    /// An expression for the value that `key` stands for. `define` gives its type and the value.
    pub fn value(
        &mut self,
        key: &str,
        conditions: &TokenStream,
        here: Span,
        define: impl FnOnce() -> (TokenStream, TokenStream),
    ) -> TokenStream {
        let Self::Constants { prefix, numbers, items } = self else { return define().1 };
        let next = numbers.len();
        let number = *numbers.entry(format!("{conditions}{key}")).or_insert(next);
        let name = Ident::new(&format!("{prefix}_SHARED_{number}"), here);
        if number == next {
            let (ty, value) = define();
            items.extend(quote_spanned!(here=> #conditions const #name: #ty = #value;));
        }
        quote_spanned!(here=> Self::#name)
    }

    pub fn into_items(self) -> TokenStream {
        match self {
            Self::Nowhere => TokenStream::new(),
            Self::Constants { items, .. } => items,
        }
    }
}
