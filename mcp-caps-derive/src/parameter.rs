//! One parameter of a handler, and its `#[arg(..)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Pat, PatType, Type, ext::IdentExt, spanned::Spanned};

use crate::{
    attributes::{conditions, documentation},
    errors::Errors,
    function::{has_impl_trait, without_lifetimes},
    kind::Kind,
    options::{Known, Options, Takes::*},
};

const COMMON: &Known = &[
    ("name", Text),
    ("title", Value),
    ("default", MaybeValue),
    ("min", Value),
    ("max", Value),
    ("min_length", Value),
    ("max_length", Value),
    ("pattern", Text),
];

pub struct Parameter {
    /// Its name on the wire. `None` if its pattern is not a name.
    pub name: Option<String>,
    pub description: Option<TokenStream>,
    pub conditions: TokenStream,
    pub options: Options,
    /// `None` if the type has been reported as a mistake.
    pub ty: Option<TokenStream>,
    /// The spelling of a type made of `String`, numbers and the like. It is still held to the
    /// trait, but the compiler is spared sorting it.
    pub plainly_owned: Option<String>,
    pub type_span: Span,
    pub pattern_span: Span,
}

impl Parameter {
    /// A guess from its spelling, good enough to word an error.
    pub fn looks_like_argument(&self) -> bool {
        let ty = self.ty.as_ref().map(ToString::to_string).unwrap_or_default();
        !ty.starts_with('&') || ty.ends_with("str") || ty.ends_with("Path")
    }

    /// Takes the attributes that the compiler would refuse off `parameter`.
    pub fn take(parameter: &mut PatType, kind: Kind, errors: &mut Errors) -> Self {
        let own: &Known = match kind {
            Kind::Tool => &[("flatten", Flag), ("alias", Texts), ("header", Text)],
            Kind::Prompt => &[("flatten", Flag), ("alias", Texts), ("complete", Value)],
            Kind::Method | Kind::Notification => &[("flatten", Flag), ("alias", Texts)],
            Kind::Resource | Kind::Background => &[("complete", Value)],
        };
        let options = Options::of_attributes(&parameter.attrs, "arg", &[COMMON, own], errors);
        let (description, conditions) =
            (documentation(&parameter.attrs), conditions(&parameter.attrs));
        parameter.attrs.retain(|it| !it.path().is_ident("doc") && !it.path().is_ident("arg"));
        check_options(&options, errors);

        let (bound, pattern_span) = match &*parameter.pat {
            Pat::Ident(binding) => (Some(binding.ident.unraw().to_string()), binding.ident.span()),
            pattern => (None, pattern.span()),
        };
        // Silencing a warning with `_` must not rename the argument.
        let bound = bound.map(|name| name.strip_prefix('_').unwrap_or(&name).to_owned());
        let ty = parameter.ty.to_token_stream();
        let plainly_owned = plainly_owned(&ty);
        let mistake = match &*parameter.ty {
            _ if plainly_owned.is_some() => None,
            Type::Reference(it) if it.lifetime.as_ref().is_some_and(|it| it.ident == "static") => {
                Some(
                    "a parameter is lent for one call, so it cannot be `'static`: remove the lifetime",
                )
            }
            _ if has_impl_trait(&ty) => Some(
                "a handler cannot be generic, because its schema must be known: use a concrete type",
            ),
            _ if holds_reference(&parameter.ty) => {
                Some("a list or a map of arguments owns its members: write `String` for `&str`")
            }
            _ => None,
        };
        mistake.inspect(|message| errors.at(&ty, message));
        Self {
            name: options.text("name").map(|it| it.value()).or(bound),
            plainly_owned,
            type_span: ty
                .clone()
                .into_iter()
                .find(|it| matches!(it, TokenTree::Ident(it) if it != "mut"))
                .map_or(ty.span(), |it| it.span()),
            ty: mistake.is_none().then(|| without_lifetimes(ty)),
            description,
            conditions,
            options,
            pattern_span,
        }
    }
}

fn plainly_owned(ty: &TokenStream) -> Option<String> {
    const OWNED: [&str; 16] = [
        "String", "Option", "Vec", "bool", "f32", "f64", "i8", "i16", "i32", "i64", "isize", "u8",
        "u16", "u32", "u64", "usize",
    ];
    let spell = |token| match token {
        TokenTree::Ident(name) => Some(name.to_string()).filter(|it| OWNED.contains(&&**it)),
        TokenTree::Punct(mark) if matches!(mark.as_char(), '<' | '>') => {
            Some(mark.as_char().into())
        }
        _ => None,
    };
    ty.clone().into_iter().map(spell).collect()
}

/// `Vec<&str>` would otherwise fail in the words of the borrow checker.
fn holds_reference(ty: &Type) -> bool {
    let Type::Path(path) = ty else { return false };
    let is_option = path.path.segments.last().is_some_and(|it| it.ident == "Option");
    let text = path.path.to_token_stream().to_string().replace(' ', "");
    text.contains("&str") && !(is_option && text.ends_with("Option<&str>"))
}

fn check_options(options: &Options, errors: &mut Errors) {
    if let Some(pattern) = options.text("pattern")
        && let Err(error) = crate::pattern::check(&pattern.value())
    {
        errors.at(pattern, error);
    }
    if let Some(header) = options.text("header").filter(|it| !is_made_of(&it.value(), "-_")) {
        errors.at(header, "a header's name is made of letters, digits, `-` and `_`");
    }
    if let Some(alias) = options.key("alias").filter(|_| options.key("header").is_some()) {
        errors.at(
            alias,
            "a client mirrors only the name that it was shown: remove `alias` or `header`",
        );
    }
    if options.is_on("flatten") {
        for key in options.keys().filter(|key| *key != "flatten") {
            errors.at(key, format!("`{key}` cannot go with `flatten`: describe the struct's fields with serde and schemars"));
        }
    }
}

/// Whether `text` has one or more ASCII letters, digits or `marks`, and nothing else.
pub fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
}
