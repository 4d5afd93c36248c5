//! A handler's row in the manifest: constant data, and one closure that calls it.
//!
//! The user's build time depends on how little is emitted here. Each token is placed at its
//! handler, not at `#[server]`: otherwise an edit would make the compiler check all later rows anew.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::{LitStr, spanned::Spanned};

use crate::{
    handler::Handler, kind::Kind, options::Options, parameter::Parameter, shared::Shared,
    support::generated_at, template::Piece,
};

/// The row, as an expression. `function` is the path by which the handler is called.
pub fn row(handler: &Handler, function: &TokenStream, shared: &mut Shared) -> TokenStream {
    let Handler { name, options, .. } = handler;
    let here = generated_at(handler.function.span());
    let description = handler.description.clone().unwrap_or_else(|| quote_spanned!(here=> ""));
    let shim = shim(handler, function, &conversion(handler, shared));
    let parameters = handler.parameters.iter().map(|it| parameter(it, handler, shared));
    let parameters = parameters.chain(
        handler.question.as_ref().map(|_| quote_spanned!(here=> __mcp::Parameter::CONFIRMING)),
    );
    let kind = match handler.kind {
        Kind::Tool => None,
        Kind::Resource => Some(quote_spanned!(here=> kind: __mcp::Kind::Resource,)),
        Kind::Prompt => Some(quote_spanned!(here=> kind: __mcp::Kind::Prompt,)),
        Kind::Background => Some(quote_spanned!(here=> kind: __mcp::Kind::Background,)),
        Kind::Method => Some(quote_spanned!(here=> kind: __mcp::Kind::Method,)),
        Kind::Notification => Some(quote_spanned!(here=> kind: __mcp::Kind::Notification,)),
    };
    let listing = fields(options, &["replay", "disabled"], &["title", "timeout_secs"], &["meta"]);
    let icons = &handler.icons;
    let icons = (!icons.is_empty()).then(|| quote_spanned!(here=> icons: &[#(#icons),*],));
    let own = own_options(handler, here);
    let row = quote_spanned!(here=> __mcp::Handler::new(#name, #description, &[#(#parameters),*], &#shim));
    match quote_spanned!(here=> #kind #listing #icons #own) {
        fields if fields.is_empty() => row,
        // The row comes first: after a branch in an option's value, its borrows would not be `'static`.
        fields => {
            let rest = ident("rest", here);
            let check = (handler.kind == Kind::Notification)
                .then(|| quote_spanned!(here=> .asking_nothing()));
            quote_spanned!(here=> { let #rest = #row; __mcp::Handler { #fields ..#rest #check } })
        }
    }
}

/// Options as fields of the same name: as given, in `Some`, or as a function that gives them.
pub fn fields(options: &Options, plain: &[&str], optional: &[&str], lazy: &[&str]) -> TokenStream {
    let field = |name: &&str| {
        let (key, value) = (options.key(name)?, options.value(name)?);
        let here = generated_at(key.span());
        let key = Ident::new(name, here);
        Some(match () {
            () if plain.contains(name) => quote_spanned!(here=> #key: #value,),
            () if optional.contains(name) => quote_spanned!(here=> #key: __mcp::Some(#value),),
            () => quote_spanned!(here=> #key: __mcp::Some(|| #value),),
        })
    };
    plain.iter().chain(optional).chain(lazy).filter_map(field).collect()
}

fn own_options(handler: &Handler, here: Span) -> Option<TokenStream> {
    let options = &handler.options;
    match handler.kind {
        Kind::Tool => {
            let optional = ["read_only", "destructive", "idempotent", "open_world", "app"];
            let mut fields = fields(options, &["manual_task"], &optional, &["schema"]);
            fields.extend(
                handler
                    .question
                    .as_ref()
                    .map(|it| quote_spanned!(here=> confirm: __mcp::Some(&[#(#it),*]),)),
            );
            fields.extend(options.key("list").map(|_| quote_spanned!(here=> has_list: true,)));
            let fields = Some(fields).filter(|it| !it.is_empty())?;
            Some(
                quote_spanned!(here=> tool: &__mcp::ToolOptions { #fields ..*__mcp::Handler::BLANK.tool },),
            )
        }
        Kind::Resource => {
            let (uri, pieces) = (&options.leading, handler.pieces.as_ref()?);
            let pieces = pieces.iter().map(|it| it.emit(here));
            let fields = fields(
                options,
                &["any_path", "cache_secs", "cache_public"],
                &["mime", "audience", "priority", "size", "modified"],
                &[],
            );
            Some(quote_spanned! {here=>
                resource: &__mcp::ResourceOptions {
                    uri: __mcp::Template { text: #uri, pieces: &[#(#pieces),*] },
                    #fields
                    ..*__mcp::Handler::BLANK.resource
                },
            })
        }
        Kind::Prompt | Kind::Background | Kind::Method | Kind::Notification => None,
    }
}

fn parameter(parameter: &Parameter, handler: &Handler, shared: &mut Shared) -> TokenStream {
    let (conditions, here) = (&parameter.conditions, generated_at(parameter.type_span));
    let name = LitStr::new(parameter.name.as_deref().unwrap_or_default(), here);
    let description = parameter.description.clone().unwrap_or_else(|| quote_spanned!(here=> ""));
    let (role, rules) = (role(parameter, handler, shared), rules(parameter));
    quote_spanned!(here=> #conditions __mcp::Parameter { name: #name, description: #description, role: #role #rules })
}

/// What the parameter is, if that may stand where it does.
fn role(parameter: &Parameter, handler: &Handler, shared: &mut Shared) -> TokenStream {
    let Parameter { ty, options, .. } = parameter;
    let name = parameter.name.as_deref().unwrap_or_default();
    let in_uri = handler
        .pieces
        .as_ref()
        .map(|pieces| pieces.iter().filter_map(Piece::variable).any(|it| it == name));
    let place = match in_uri {
        _ if handler.kind == Kind::Background => "in_background",
        Some(false) if handler.misspelt.as_deref() != Some(name) => "beside_uri",
        None if parameter.name.is_none() && !options.is_on("flatten") => "unnamed",
        None if options.is_empty() => "anywhere",
        _ => "argument",
    };
    let span = generated_at(if matches!(place, "beside_uri" | "unnamed") {
        parameter.pattern_span
    } else {
        parameter.type_span
    });
    if let Some(spelling) = &parameter.plainly_owned
        && matches!(place, "anywhere" | "argument")
    {
        let conditions =
            [&handler.conditions, &parameter.conditions].into_iter().cloned().collect();
        return shared.value(spelling, &conditions, span, || {
            (quote_spanned!(span=> __mcp::Role), quote_spanned!(span=> __mcp::owned::<#ty>()))
        });
    }
    let (place, hint) = (Ident::new(place, span), hint(parameter).into_iter());
    quote_spanned!(span=> <#ty as __mcp::Param<'_, _>>::SORT #(.hinted(#hint))* .#place())
}

/// The options of an argument, as a call on its role.
fn rules(parameter: &Parameter) -> Option<TokenStream> {
    let Parameter { ty, options, .. } = parameter;
    if options.is_empty() {
        return None;
    }
    let here = generated_at(parameter.type_span);
    if options.is_on("flatten") {
        return Some(quote_spanned!(here=> .flattened()));
    }
    let rules = ident("rules", here);
    let set = |option: &str| {
        let value = options.value(option)?;
        let span = generated_at(options.key(option)?.span());
        let option = LitStr::new(option, span);
        Some(match value.is_empty() {
            true => {
                quote_spanned!(span=> #rules.set(#option, <#ty as ::core::default::Default>::default());)
            }
            false => quote_spanned!(span=> #rules.set(#option, #value);),
        })
    };
    let settings: TokenStream =
        ["title", "default", "min", "max", "min_length", "max_length", "pattern", "header"]
            .into_iter()
            .filter_map(set)
            .collect();
    let aliases = options.values("alias");
    let aliases =
        (!aliases.is_empty()).then(|| quote_spanned!(here=> #rules.set("alias", [#(#aliases),*]);));
    let suits = |(check, names): (&str, &[&str])| {
        let span = generated_at(names.iter().find_map(|name| options.key(name))?.span());
        let check = Ident::new(check, span);
        Some(quote_spanned!(span=> <__mcp::Ruled<#ty>>::VALUES.#check();))
    };
    let checks: [(&str, &[&str]); 4] = [
        ("bounded", &["min", "max"]),
        ("measured", &["min_length", "max_length"]),
        ("matched", &["pattern"]),
        ("mirrored", &["header"]),
    ];
    let settings: TokenStream =
        checks.into_iter().filter_map(suits).chain([settings]).chain(aliases).collect();
    (!settings.is_empty()).then(|| quote_spanned!(here=> .with_rules(|#rules| { #settings })))
}

fn hint(parameter: &Parameter) -> Option<TokenStream> {
    let ty = parameter.ty.as_ref().filter(|_| parameter.plainly_owned.is_none())?;
    Some(quote_spanned!(generated_at(parameter.type_span)=> <__mcp::Hint<#ty>>::MARKER))
}

fn ident(name: &str, here: Span) -> Ident {
    Ident::new(name, Span::mixed_site().located_at(here))
}

/// How the handler's return type reaches the client, as an expression.
fn conversion(handler: &Handler, shared: &mut Shared) -> TokenStream {
    let (output, here) = (&handler.output, generated_at(handler.function.span()));
    shared.value(&format!("-> {output}"), &handler.conditions, here, || {
        let parts = parts_of(output);
        // The compiler blames a wrong error type on the method, not on its parameter.
        let method = Ident::new("conversion", generated_at(parts[1].span()));
        let [success, failure] = parts.map(|it| inferred_at(&it));
        let value = quote_spanned!(generated_at(output.span())=> <__mcp::Returns<#output>>::SHAPE.#method::<#success, #failure, _>());
        (quote_spanned!(here=> __mcp::Conversion<#output>), value)
    })
}

/// The tokens to underline for a wrong result, and for a wrong error. Only that follows from spelling.
fn parts_of(output: &TokenStream) -> [TokenStream; 2] {
    let arguments = syn::parse2::<syn::TypePath>(output.clone()).ok().and_then(|it| {
        match it.path.segments.into_iter().next_back()? {
            syn::PathSegment { ident, arguments: syn::PathArguments::AngleBracketed(it) }
                if ident == "Result" =>
            {
                Some(it.args)
            }
            _ => None,
        }
    });
    [0, 1].map(|at| {
        arguments
            .as_ref()
            .and_then(|it| it.iter().nth(at))
            .map_or(output.clone(), ToTokens::to_token_stream)
    })
}

/// A type for the compiler to infer, which reaches from the first of `tokens` to the last.
fn inferred_at(tokens: &TokenStream) -> TokenStream {
    let last = tokens.clone().into_iter().last().map_or(tokens.span(), |it| it.span());
    let end = quote_spanned!(generated_at(last)=> <_>);
    quote_spanned!(generated_at(tokens.span())=> __mcp::Same #end)
}

fn shim(handler: &Handler, function: &TokenStream, conversion: &TokenStream) -> TokenStream {
    let here = generated_at(handler.function.span());
    let params = ident("params", here);
    let receiver = handler.takes_self.then(|| quote_spanned!(here=> #params.server(),));
    let arguments = handler.parameters.iter().map(|parameter| {
        let (ty, conditions, span) = (&parameter.ty, &parameter.conditions, generated_at(parameter.type_span));
        match hint(parameter) {
            Some(hint) => quote_spanned!(span=> #conditions <#ty as __mcp::Param<'_, _>>::take_hinted(#params, #hint)),
            None => quote_spanned!(here=> #conditions #params.owned()),
        }
    });
    let arguments = quote_spanned!(here=> #(#arguments),*);
    let mut call = quote_spanned!(here=> #function(#receiver #arguments));
    let (running, mut conversion) = (ident("running", here), conversion.clone());
    if handler.output_borrows {
        conversion = quote_spanned!(here=> #conversion.converted());
        let span = generated_at(handler.output.span());
        call = match handler.is_async {
            true => {
                quote_spanned!(span=> { let #running = #call; async move { __mcp::Borrowing(#running.await).produce() } })
            }
            false => quote_spanned!(span=> __mcp::Borrowing(#call).produce()),
        };
    }
    if handler.is_async {
        call = quote_spanned!(here=> __mcp::Box::new(#call));
    }
    let how = Ident::new(if handler.is_async { "future" } else { "plain" }, here);

    let completers = handler.parameters.iter().filter_map(|it| {
        let (name, conditions, hook) = (
            LitStr::new(it.name.as_deref()?, here),
            &it.conditions,
            hook(it.options.value("complete")?),
        );
        Some(quote_spanned!(here=> #conditions (#name, #hook)))
    });
    let completers: Vec<TokenStream> = completers.collect();
    let completers = (!completers.is_empty())
        .then(|| quote_spanned!(here=> .with_completers(&[#(#completers),*])));
    let instances = handler.options.value("list").map(|function| {
        let hook = hook(function);
        let with = Ident::new(
            if handler.kind == Kind::Tool { "with_specs" } else { "with_instances" },
            here,
        );
        quote_spanned!(here=> .#with(#hook))
    });
    let watching = handler.options.value("subscribe").map(|function| {
        let here = generated_at(function.span());
        let receiver = is_method(function).then(|| quote_spanned!(here=> #params.server(),));
        quote_spanned!(here=> .with_watching(|#params| __mcp::MayWatch::settle(#function(#receiver #arguments))))
    });
    let body = quote_spanned!(here=> #conversion.#how(|#params| #call));
    match quote_spanned!(here=> #completers #instances #watching) {
        hooks if hooks.is_empty() => body,
        hooks => quote_spanned!(here=> __mcp::Shim::of(&#body) #hooks),
    }
}

/// A `Self::` function is a method, and any other is free.
fn is_method(function: &TokenStream) -> bool {
    matches!(function.clone().into_iter().next(), Some(TokenTree::Ident(it)) if it == "Self")
}

fn hook(function: &TokenStream) -> TokenStream {
    let here = generated_at(function.span());
    let (input, receiver) = (ident("input", here), ident("receiver", here));
    match is_method(function) {
        true => {
            quote_spanned!(here=> |#input| { let #receiver = #input.server::<Self>(); #input.run(#receiver, #function) })
        }
        false => quote_spanned!(here=> |#input| #input.run((), #function)),
    }
}
