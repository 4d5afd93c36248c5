//! `icon = "URL"`, and `icon("URL", mime = "..", sizes = "..", theme = "..")`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

use crate::{
    errors::Errors,
    options::{Known, Options, Takes::*},
    parameter::is_made_of,
    support::generated_at,
};

const OPTIONS: &Known = &[("src", Value), ("mime", Value), ("sizes", Text), ("theme", Text)];

/// Each icon among `options`, as an expression.
pub fn icons(options: &Options, errors: &mut Errors) -> Vec<TokenStream> {
    options.values("icon").into_iter().filter_map(|it| icon(it, errors)).collect()
}

fn icon(tokens: &TokenStream, errors: &mut Errors) -> Option<TokenStream> {
    let options = Options::parse(tokens.clone(), &[OPTIONS], errors);
    if let Some(source) = options.leading.clone().or(options.text("src"))
        && !source
            .value()
            .split_once(':')
            .is_some_and(|it| it.0.len() > 1 && is_made_of(it.0, "+-."))
    {
        errors.at(source, "an icon is a URI, since the client fetches it: write `https://..`, or `data:image/png;base64,..`");
        return None;
    }
    let Some(source) =
        options.leading.as_ref().map(ToTokens::to_token_stream).or(options.value("src").cloned())
    else {
        errors.at(
            tokens,
            "an icon begins with its URI, as in `icon(\"https://..\", sizes = \"48x48\")`",
        );
        return None;
    };
    let is_size = |it: &str| {
        it == "any"
            || it
                .split_once('x')
                .is_some_and(|it| [it.0, it.1].iter().all(|it| it.parse::<u32>().is_ok()))
    };
    let sizes = options.text("sizes");
    if let Some(sizes) = sizes.as_ref().filter(|it| !it.value().split_whitespace().all(is_size)) {
        errors.at(sizes, "write sizes as \"48x48 96x96\", or \"any\" for one that scales");
    }
    let here = generated_at(source.span());
    let theme = options.text("theme").and_then(|theme| match &*theme.value() {
        "light" => Some(quote_spanned!(here=> .for_light_theme())),
        "dark" => Some(quote_spanned!(here=> .for_dark_theme())),
        _ => {
            errors.at(theme, "the theme is \"light\" or \"dark\"");
            None
        }
    });
    let (mime, sizes) = (options.value("mime").into_iter(), sizes.into_iter());
    Some(
        quote_spanned!(here=> __mcp::Icon::new(#source) #(.mime(#mime))* #(.sizes(#sizes))* #theme),
    )
}
