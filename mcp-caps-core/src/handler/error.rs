use std::{any::Any, error::Error as StdError, fmt, io};

use serde_json::Value;

use crate::{
    vocabulary::Refusal,
    wire::{Challenge, ErrorData, JsonObject},
};

/// What a handler returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a handler failed.
///
/// `?` makes one from any standard error. The client sees only words that you or this crate chose:
/// a message, a [`context`](Context::context), or the text of a type listed in
/// `#[server(expose(..))]`. Everything else can hold a path or a key, and goes to the log alone.
pub struct Error(Box<Inner>);

#[derive(Default)]
struct Inner {
    kind: ErrorKind,
    /// What the client may see, outermost first.
    words: Vec<String>,
    source: Option<Box<dyn StdError + Send + Sync>>,
    refusal: Option<Refusal>,
    /// With either of these it is a JSON-RPC error, even from a tool.
    code: Option<i32>,
    data: Option<Value>,
    /// The result as a mounted rmcp tool made it, until something is changed.
    written: Option<JsonObject>,
}

/// The sort of an [`Error`].
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The person said no.
    Declined,
    /// The person dismissed the question, or the call was cancelled.
    Cancelled,
    /// No answer came in time, or the call took too long.
    TimedOut,
    /// The client could not answer: it sent an error, or it has gone.
    Failed,
    /// The answer does not fit the question.
    Malformed,
    /// The client or its revision lacks what was needed. Nothing was sent.
    NotNegotiated,
    /// There is no caller, or they lack a scope.
    NotAllowed,
    /// The arguments are wrong.
    InvalidArguments,
    /// What was asked for does not exist.
    NotFound,
    /// The caller has made too many calls.
    RateLimited,
    /// Any other failure.
    #[default]
    Other,
}

impl Error {
    /// An error of this kind, with a message for the client.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Inner { kind, words: vec![message.to_string()], ..Inner::default() }))
    }

    /// A failure with a message for the client.
    pub fn msg(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// Something does not exist. From a resource, this is the protocol's "resource not found".
    pub fn not_found(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// The arguments are wrong in a way that their schema cannot say.
    pub fn invalid_arguments(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    /// Its sort, which context does not change.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The same error, led by words that the client sees.
    #[must_use]
    pub fn context(mut self, words: impl fmt::Display) -> Self {
        self.0.words.insert(0, words.to_string());
        self
    }

    /// Makes it a JSON-RPC error with this code, from a tool too.
    #[must_use]
    pub fn with_code(mut self, code: i32) -> Self {
        self.0.code = Some(code);
        self
    }

    /// Makes it a JSON-RPC error with this `data`, from a tool too.
    #[must_use]
    pub fn with_data(mut self, data: impl Into<Value>) -> Self {
        self.0.data = Some(data.into());
        self
    }

    /// Its JSON-RPC code, if it was given one.
    pub fn code(&self) -> Option<i32> {
        self.0.code
    }

    /// Its JSON-RPC `data`, if it was given any.
    pub fn data(&self) -> Option<&Value> {
        self.0.data.as_ref()
    }

    /// The error that `?` converted, if it is an `E`.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        let source = self.0.source.as_ref()?;
        #[cfg(feature = "anyhow")]
        if let Some(Chain(chain)) = source.downcast_ref() {
            return chain.chain().find_map(|it| it.downcast_ref());
        }
        source.downcast_ref()
    }

    /// A standard error with the whole text, for code outside handlers.
    pub fn into_std(self) -> Box<dyn StdError + Send + Sync> {
        self.to_string().into()
    }

    pub(crate) fn refusal(&self) -> Option<&Refusal> {
        self.0.refusal.as_ref()
    }

    pub(crate) fn written(&self) -> Option<&JsonObject> {
        self.0.written.as_ref().filter(|_| self.0.words.len() == 1 && !self.is_of_protocol())
    }

    pub(crate) fn with_written(mut self, result: JsonObject) -> Self {
        self.0.written = Some(result);
        self
    }

    pub(crate) fn is_of_protocol(&self) -> bool {
        self.0.code.is_some() || self.0.data.is_some()
    }

    pub(crate) fn has_source(&self) -> bool {
        self.0.source.is_some()
    }

    /// The text that the client may see, when `handler` fails with this.
    pub(crate) fn public_text(
        &self,
        handler: &str,
        is_exposed: impl Fn(&(dyn StdError + 'static)) -> bool,
    ) -> String {
        let mut words = self.0.words.clone();
        let source = self.0.source.as_deref().map(|it| it as &(dyn StdError + 'static));
        match source.into_iter().chain(self.cause()).find(|it| is_exposed(*it)) {
            Some(exposed) => words.push(exposed.to_string()),
            None => {
                #[cfg(feature = "anyhow")]
                if let Some(Carried(ours)) = self.downcast_ref() {
                    words.extend_from_slice(&ours.0.words);
                }
                if words.is_empty() {
                    words.push(format!("`{handler}` failed"));
                }
                words.extend(self.downcast_ref::<io::Error>().map(|it| it.kind().to_string()));
            }
        }
        words.join(": ")
    }

    /// The error that `?` converted, or that an `anyhow::Error` was made of.
    fn cause(&self) -> Option<&(dyn StdError + 'static)> {
        let source = self.0.source.as_deref()?;
        #[cfg(feature = "anyhow")]
        if let Some(Chain(chain)) = source.downcast_ref() {
            return chain.chain().next();
        }
        Some(source)
    }

    pub(crate) fn of_protocol(error: ErrorData) -> Self {
        let ErrorData { code, message, data } = error;
        Self(Box::new(Inner {
            words: vec![message.into()],
            code: Some(code.0),
            data,
            ..Inner::default()
        }))
    }

    pub(crate) fn challenged(challenge: Challenge) -> Self {
        let mut error = Self::of_protocol(challenge.into());
        error.0.kind = ErrorKind::NotAllowed;
        error
    }

    /// Its kind and its public words, for a later run of the handler.
    pub(crate) fn remembered(&self) -> Value {
        serde_json::json!([self.0.kind, self.0.words])
    }

    pub(crate) fn recalled(remembered: &Value) -> Self {
        let (kind, words) = serde::Deserialize::deserialize(remembered).unwrap_or_default();
        Self(Box::new(Inner { kind, words, ..Inner::default() }))
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the call was cancelled")
    }

    pub(crate) fn panicked(handler: &str) -> Self {
        Self::of_protocol(ErrorData::internal_error(format!("`{handler}` failed"), None))
    }

    pub(crate) fn refused(refusal: Refusal) -> Self {
        let message = format!("this client has not negotiated {refusal}");
        let mut error = Self::new(ErrorKind::NotNegotiated, message);
        error.0.refusal = Some(refusal);
        error
    }
}

/// A `String` or a `&'static str` is a message for the client. Any other error is private.
impl<E: Into<Box<dyn StdError + Send + Sync>> + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let is_message = (&error as &dyn Any).is::<String>() || (&error as &dyn Any).is::<&str>();
        #[cfg(feature = "anyhow")]
        if (&error as &dyn Any).is::<anyhow::Error>() {
            let chain = (Box::new(error) as Box<dyn Any>).downcast().expect("that is its type");
            return Self::of_chain(*chain);
        }
        let source = error.into();
        if is_message { Self::msg(source) } else { Self::of_source(source) }
    }
}

impl Error {
    fn of_source(source: Box<dyn StdError + Send + Sync>) -> Self {
        let mut error = Self(Box::new(Inner { source: Some(source), ..Inner::default() }));
        if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::NotFound)
        {
            error.0.kind = ErrorKind::NotFound;
        }
        error
    }
}

/// An `anyhow::Error` as the source of ours. Its text is that of its outermost link.
#[cfg(feature = "anyhow")]
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct Chain(anyhow::Error);

/// Ours inside an `anyhow::Error`. Its text is only what the client may see.
#[cfg(feature = "anyhow")]
#[derive(Debug)]
struct Carried(Error);

#[cfg(feature = "anyhow")]
impl fmt::Display for Carried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.0.words[..] {
            [] => f.write_str("it failed"),
            words => f.write_str(&words.join(": ")),
        }
    }
}

#[cfg(feature = "anyhow")]
impl StdError for Carried {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.0.0.source.as_deref()?)
    }
}

#[cfg(feature = "anyhow")]
impl From<Error> for anyhow::Error {
    fn from(error: Error) -> Self {
        Self::new(Carried(error))
    }
}

#[cfg(feature = "anyhow")]
impl Error {
    fn of_chain(chain: anyhow::Error) -> Self {
        if chain.chain().next().is_some_and(|it| it.is::<Carried>()) {
            return chain.downcast::<Carried>().expect("that is its type").0;
        }
        let ours =
            chain.chain().find_map(|it| it.downcast_ref::<Carried>()).map(|Carried(Self(it))| {
                Inner {
                    kind: it.kind,
                    refusal: it.refusal.clone(),
                    code: it.code,
                    data: it.data.clone(),
                    ..Inner::default()
                }
            });
        let source = Box::new(Chain(chain));
        match ours {
            Some(ours) => Self(Box::new(Inner { source: Some(source), ..ours })),
            None => Self::of_source(source),
        }
    }
}

/// The whole text, private sources included. It is for logs, not for results.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.0.source.as_deref().map(|it| it as &(dyn StdError + 'static));
        let sources = std::iter::successors(first, |it| (*it).source()).map(ToString::to_string);
        f.write_str(&self.0.words.iter().cloned().chain(sources).collect::<Vec<_>>().join(": "))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

/// Adds words that the client sees to a failure, or turns `None` into "not found".
pub trait Context<T>: Sized {
    /// Leads the error with `words`.
    ///
    /// # Errors
    ///
    /// If `self` is an `Err` or `None`.
    fn context(self, words: impl fmt::Display) -> Result<T> {
        self.with_context(|| words)
    }

    /// Like [`context`](Self::context), composing the words only on failure.
    ///
    /// # Errors
    ///
    /// If `self` is an `Err` or `None`.
    fn with_context<W: fmt::Display>(self, words: impl FnOnce() -> W) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<W: fmt::Display>(self, words: impl FnOnce() -> W) -> Result<T> {
        self.map_err(|error| error.into().context(words()))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context<W: fmt::Display>(self, words: impl FnOnce() -> W) -> Result<T> {
        self.ok_or_else(|| Error::not_found(words()))
    }
}

/// Returns an [`Error`] with a formatted message for the client.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return ::core::result::Result::Err($crate::handler::Error::msg(::std::format!($($message)+)))
    };
}
