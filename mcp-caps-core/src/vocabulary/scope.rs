//! Scopes: what a caller was granted.

/// A type with `#[scope("..")]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a scope",
    label = "has no `#[scope]`",
    note = "declare it with its name in a token, as in `#[scope(\"notes:read\")] struct Read;`"
)]
pub trait Scope: 'static {
    /// Its name in a token.
    const NAME: &'static str = Self::TYPE.name;

    #[doc(hidden)]
    const TYPE: ScopeType;
}

/// A [`Scope`] as data, so that a `const` manifest can hold it.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct ScopeType {
    pub name: &'static str,
    pub description: &'static str,
    pub implies: &'static [ScopeType],
}

/// A scope that implies `Narrower`, directly or through others. `Path` is inferred.
#[diagnostic::on_unimplemented(
    message = "the scope `{Self}` does not imply `{Narrower}`",
    label = "this proves only `{Self}`",
    note = "take `&Allowed<{Narrower}>` as a parameter, or add `implies({Narrower})` to the `#[scope]` of `{Self}`"
)]
pub trait Implies<Narrower, Path> {}

#[doc(hidden)]
pub struct Itself;

/// Through the scope at this place in `implies(..)`.
#[doc(hidden)]
pub struct Through<const PLACE: usize, Rest>(Rest);

#[diagnostic::do_not_recommend]
impl<S: Scope> Implies<S, Itself> for S {}

/// Whether it can stand in a challenge, by RFC 6749.
#[cfg(feature = "http")]
pub(crate) fn is_scope_name(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_graphic() && it != b'"' && it != b'\\')
}
