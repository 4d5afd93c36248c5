//! `#[server]`: the handlers of an `impl` block, gathered into a manifest or into a part of one.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Delimiter, Group, Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Attribute, ItemImpl, LitStr, Meta, Token, Type, ext::IdentExt, parse::ParseStream, parse_quote,
    spanned::Spanned,
};

use crate::{
    attributes::{conditions, documentation},
    errors::Errors,
    free::HANDLED,
    function::Head,
    generics::closed_to_generics,
    handler::Handler,
    icon::icons,
    items::{Item, split},
    kind::Kind,
    options::{Known, Options, Takes::*, arguments},
    parameter::is_made_of,
    row::{fields, row},
    shared::Shared,
    support::{generated_at, in_scope},
};

const OPTIONS: &Known = &[
    ("name", Value),
    ("version", Value),
    ("title", Value),
    ("description", Value),
    ("website", Value),
    ("icon", Sources),
    ("skills", Text),
    ("skills_scope", Value),
    ("include", List),
    ("part", Value),
    ("mount", List),
    ("expose", List),
    ("advertise", List),
    ("scopes", List),
    ("initial_scopes", List),
    ("rmcp_tools", Value),
    ("crate", Value),
];

pub fn expand(options: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(options, &[OPTIONS], &mut errors);
    options.reject_leading(&mut errors);
    let item = Item::of(tokens.clone());
    let header = item.head();
    let block =
        syn::parse2::<ItemImpl>(quote!(#header {})).ok().filter(|block| block.trait_.is_none());
    let (Some(block), Some(body)) = (block, item.body) else {
        let error = syn::Error::new(
            proc_macro2::Span::call_site(),
            "`#[server]` goes on an inherent `impl` block, as in `impl Notes { .. }`",
        );
        errors.push(&error);
        return quote!(#errors #tokens);
    };

    let mut reader = Reader { errors, handlers: Vec::new(), imports: HashSet::new() };
    let items: TokenStream =
        split(body.stream()).into_iter().map(|item| reader.read(item)).collect();
    let mut items = Group::new(Delimiter::Brace, items);
    items.set_span(body.span());
    let Reader { mut errors, handlers, .. } = reader;
    let handlers = without_twins(handlers, &mut errors);

    let part =
        options.value("part").and_then(|name| errors.keep(syn::parse2::<Ident>(name.clone())));
    let (rows, table) = table(&handlers, part.as_ref());
    let (generics, _, bounds) = block.generics.split_for_impl();
    let server = &block.self_ty;
    let registration = match &part {
        Some(part) => {
            for key in options.keys().filter(|key| *key != "part" && *key != "crate") {
                errors.at(
                    key,
                    format!("`{key}` belongs on the main `#[server]` block, not on a part"),
                );
            }
            quote! {
                impl #generics __mcp::Part<#server> for #part #bounds {
                    const HANDLERS: &'static [__mcp::Handler] = <#server>::#part;
                }
                impl #generics #server #bounds {
                    #[allow(non_upper_case_globals)]
                    const #part: &'static [__mcp::Handler] = #table;
                }
            }
        }
        None => manifest(&block, &options, &handlers, &table, &mut errors),
    };
    let generated =
        in_scope(&options, &quote!(impl #generics #server #bounds { #rows } #registration));
    let (part, header) =
        (part.iter(), closed_to_generics(header, "impl", &block.generics, &block.attrs));
    quote! {
        #errors
        #header #items
        #(
            /// Handlers for the server to `include`.
            pub(crate) enum #part {}
        )*
        #generated
    }
}

struct Reader {
    errors: Errors,
    handlers: Vec<Handler>,
    imports: HashSet<String>,
}

impl Reader {
    /// Records the item if it is a handler, and gives it back without our attributes.
    fn read(&mut self, item: Item) -> TokenStream {
        let is_marked = item.mentions(|name| Kind::of_attribute(name).is_some());
        let Some(mut head) = is_marked.then(|| syn::parse2::<Head>(item.head()).ok()).flatten()
        else {
            return item.into_tokens().collect();
        };
        let marks: Vec<Mark> = head.attributes.iter().filter_map(Mark::of).collect();
        head.attributes.retain(|attribute| Mark::of(attribute).is_none());
        let mut marks = marks.into_iter();
        if let Some(Mark { kind, meta, condition }) = marks.next() {
            let options = self.errors.keep(arguments(&meta)).unwrap_or_default();
            let mut handler = Handler::read(kind, options, &mut head, &mut self.errors);
            handler.conditions.extend(condition);
            self.handlers.push(handler);
            let path = meta.path();
            if path.get_ident().is_some_and(|name| self.imports.insert(name.to_string())) {
                let handled = format_ident!("{HANDLED}");
                head.attributes.push(parse_quote!(#[#path(#handled)]));
            }
        }
        for extra in marks {
            self.errors.at(
                extra.meta.path(),
                "a function is one handler: write a second function that calls it",
            );
        }
        let body = item.body;
        quote!(#head #body)
    }
}

/// A handler attribute, perhaps inside a `cfg_attr`.
struct Mark {
    kind: Kind,
    meta: Meta,
    condition: Option<TokenStream>,
}

impl Mark {
    fn of(attribute: &Attribute) -> Option<Self> {
        let kind_of =
            |meta: &Meta| Kind::of_attribute(&meta.path().segments.last()?.ident.to_string());
        if !attribute.path().is_ident("cfg_attr") {
            return Some(Self {
                kind: kind_of(&attribute.meta)?,
                meta: attribute.meta.clone(),
                condition: None,
            });
        }
        let pair = |input: ParseStream<'_>| {
            Ok((input.parse::<Meta>()?, input.parse::<Token![,]>()?, input.parse::<Meta>()?))
        };
        let (predicate, _, meta) = attribute.parse_args_with(pair).ok()?;
        Some(Self { kind: kind_of(&meta)?, meta, condition: Some(quote!(#[cfg(#predicate)])) })
    }
}

/// Two handlers may share a name if their `cfg`s exclude each other, which only the compiler knows.
fn without_twins(mut handlers: Vec<Handler>, errors: &mut Errors) -> Vec<Handler> {
    let mut seen = HashMap::<_, Vec<usize>>::new();
    for index in 0..handlers.len() {
        let (earlier, [handler, ..]) = handlers.split_at_mut(index) else { continue };
        let address = handler.address().value();
        let twins = seen.entry((handler.kind, address.clone())).or_default();
        for twin in twins.iter().map(|at| &earlier[*at]) {
            let message = match handler.kind {
                Kind::Resource => {
                    format!("`{}` already serves this URI: change one", twin.function)
                }
                Kind::Method | Kind::Notification => {
                    format!("`{}` already has this name: change one", twin.function)
                }
                kind => format!(
                    "another {} is named `{address}`: set a different `name = \"..\"`",
                    kind.attribute()
                ),
            };
            // The compiler itself reports two functions of one name.
            if twin.function != handler.function {
                errors.at_if(&[&twin.conditions, &handler.conditions], handler.address(), message);
            }
            handler.is_callable &= !twin.conditions.is_empty() || !handler.conditions.is_empty();
        }
        twins.push(index);
    }
    handlers
}

/// A constant for each row, since the compiler checks many small bodies faster than one large one,
/// and the slice of them.
fn table(handlers: &[Handler], part: Option<&Ident>) -> (TokenStream, TokenStream) {
    let part = part.map(|it| it.unraw().to_string().to_uppercase()).unwrap_or_default();
    let (mut rows, mut members) = (TokenStream::new(), TokenStream::new());
    let mut shared = Shared::in_constants(format!("__MCP_{part}"));
    for (index, handler) in handlers.iter().enumerate().filter(|it| it.1.is_callable) {
        let Handler { conditions, function, .. } = handler;
        let here = generated_at(function.span());
        let name = format_ident!("__MCP_{part}_{index}", span = here);
        let row = row(handler, &quote_spanned!(here=> Self::#function), &mut shared);
        rows.extend(quote_spanned!(here=> #conditions const #name: __mcp::Handler = #row;));
        members.extend(quote!(#conditions Self::#name,));
    }
    rows.extend(shared.into_items());
    (rows, quote!(&[#members]))
}

/// A type in a list option, with any `#[cfg]` before it.
fn conditional_type(input: ParseStream<'_>) -> syn::Result<(TokenStream, Type)> {
    Ok((conditions(&input.call(Attribute::parse_outer)?), input.parse()?))
}

fn mount(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let conditions = conditions(&input.call(Attribute::parse_outer)?);
    let field: Ident = input.parse()?;
    if input.parse::<Option<Token![:]>>()?.is_none() {
        return Err(syn::Error::new(
            field.span(),
            format!("give the field's server type, as in `{field}: Files`"),
        ));
    }
    let server: Type = input.parse()?;
    let prefix = match input.parse::<Option<Token![as]>>()? {
        Some(_) => input.parse::<LitStr>()?,
        None => LitStr::new(&field.unraw().to_string(), field.span()),
    };
    if !is_made_of(&prefix.value(), "_-.") {
        return Err(syn::Error::new(
            prefix.span(),
            "a prefix is made of ASCII letters, digits, `_`, `-` and `.`",
        ));
    }
    Ok(quote! {
        #conditions
        __mcp::Mount {
            prefix: #prefix,
            manifest: &<#server as __mcp::Serve>::MANIFEST,
            state: |state| {
                let mounted: &#server = &__mcp::server::<Self>(state).#field;
                mounted
            },
        }
    })
}

fn manifest(
    block: &ItemImpl,
    options: &Options,
    handlers: &[Handler],
    table: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let from_cargo = |name, variable: &str| {
        options.value(name).cloned().unwrap_or_else(|| quote!(::core::env!(#variable)))
    };
    let (name, version) =
        (from_cargo("name", "CARGO_PKG_NAME"), from_cargo("version", "CARGO_PKG_VERSION"));
    let instructions = documentation(&block.attrs).into_iter();
    let (title, icons) =
        (fields(options, &[], &["title", "description", "website"], &[]), icons(options, errors));
    let skills = skills(options, errors);
    let mut types = |option, emit: fn(&Type) -> TokenStream| -> Vec<TokenStream> {
        let members = options.members(option, conditional_type, errors);
        members
            .into_iter()
            .map(|(conditions, ty)| [conditions, emit(&ty)].into_iter().collect())
            .collect()
    };
    let included = types("include", |ty| quote!(<#ty as __mcp::Part<Self>>::HANDLERS));
    let exposed = types("expose", |ty| quote!(<#ty as __mcp::Exposable<_>>::is));
    let extensions = types(
        "advertise",
        |ty| quote_spanned!(generated_at(ty.span())=> __mcp::ExtensionType::of::<#ty>().checked()),
    );
    let scopes = types("scopes", crate::scope::type_of);
    let initial_scopes = types("initial_scopes", crate::scope::type_of);
    let initial_scopes = options
        .key("initial_scopes")
        .map(|_| quote!(initial_scopes: __mcp::Some(&[#(#initial_scopes),*]),));
    let mounts = options.members("mount", mount, errors);
    let router = options.value("rmcp_tools").into_iter();

    let (generics, _, bounds) = block.generics.split_for_impl();
    let server = &block.self_ty;
    // A generic server has no one manifest to check, so it is checked when it starts.
    let checks = block.generics.params.is_empty().then(|| checks(server, options, handlers));
    quote! {
        impl #generics __mcp::Serve for #server #bounds {
            const MANIFEST: __mcp::Manifest = __mcp::Manifest {
                name: #name,
                version: #version,
                #(instructions: #instructions,)*
                #title
                icons: &[#(#icons),*],
                groups: &[#table, #skills #(#included),*],
                mounts: &[#(#mounts),*],
                scopes: &[#(#scopes),*],
                #initial_scopes
                exposed: &[#(#exposed),*],
                extensions: &[#(#extensions),*],
                #(rmcp_tools: __mcp::Some(&__mcp::RouterSource(|| __mcp::erase_router::<Self>(#router))),)*
                ..__mcp::Manifest::BLANK
            };
        }
        impl #generics #server #bounds {
            /// Every handler of this server, and what each needs.
            pub const MANIFEST: __mcp::Manifest = <Self as __mcp::Serve>::MANIFEST;
        }
        #checks
    }
}

/// The rows of the skills' files, and a comma.
fn skills(options: &Options, errors: &mut Errors) -> Option<TokenStream> {
    let Some(folder) = options.text("skills") else {
        options.key("skills_scope").inspect(|it| {
            errors.at(it, "there are no skills for it to guard: add `skills = \"folder\"`")
        });
        return None;
    };
    cfg_select! {
        feature = "skills" => {
            let scope = options.value("skills_scope").and_then(|it| errors.keep(syn::parse2(it.clone()))).map(|it| crate::scope::type_of(&it));
            let parameter = scope.map_or_default(|it| quote!(__mcp::Parameter::requiring(&#it)));
            let rows = crate::skills::rows(&folder, &parameter, errors);
            Some(quote!(#rows,))
        }
        _ => {
            errors.at(folder, "skills need the Cargo feature `skills` of mcp-caps: turn it on in `Cargo.toml`");
            None
        }
    }
}

/// What can only be checked once the included parts and mounts are known.
fn checks(server: &Type, options: &Options, handlers: &[Handler]) -> TokenStream {
    let mut checks = TokenStream::new();
    if handlers.iter().any(|it| !it.is_callable) {
        return checks;
    }
    let manifest = |span| {
        let server: TokenStream = server
            .to_token_stream()
            .into_iter()
            .map(|mut it| {
                it.set_span(it.span().located_at(span));
                it
            })
            .collect();
        quote_spanned!(span=> <#server as __mcp::Serve>::MANIFEST)
    };
    if let Some(key) = options.key("include").or(options.key("mount")) {
        let manifest = manifest(key.span());
        checks.extend(quote_spanned!(key.span()=> const _: () = #manifest.assert_parts_fit::<{ 2 * #manifest.handler_count() + 1 }>();));
    }
    if options.key("advertise").is_some() || handlers.iter().any(Handler::is_checked_late) {
        checks.extend(quote!(const _: __mcp::Manifest = <#server as __mcp::Serve>::MANIFEST;));
    }
    for handler in handlers {
        if let Some(app) = handler.options.text("app").filter(|it| it.value().starts_with("ui://"))
        {
            let (manifest, conditions) = (manifest(app.span()), &handler.conditions);
            checks.extend(quote_spanned!(app.span()=> #conditions const _: () = #manifest.assert_declares_app(#app);));
        }
    }
    checks
}
