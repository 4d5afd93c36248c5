//! Splitting an `impl` block must lose no token.

#![no_main]

#[allow(dead_code, reason = "only the splitter is fuzzed")]
#[path = "../../mcp-caps-derive/src/items.rs"]
mod items;

use proc_macro2::TokenStream;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(block) = text.parse::<TokenStream>() {
        let joined: TokenStream =
            items::split(block.clone()).into_iter().flat_map(items::Item::into_tokens).collect();
        assert_eq!(joined.to_string(), block.to_string());
    }
});
