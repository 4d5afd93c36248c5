use std::{any::Any, error::Error as StdError, fmt, io};

use serde_json::Value;

use crate::{
    vocabulary::Refusal,
    wire::{Challenge, ErrorCode, ErrorData},
};

/// What a handler returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a handler failed.
///
/// `?` makes one from any standard error. The client sees only words that you or this crate chose:
/// a message, a [`context`](Context::context), or the text of a type listed in
/// `#[server(expose(..))]`. Everything else can hold a path or a key, and goes to the log alone.
pub struct Error(Box<Inner>);

struct Inner {
    kind: ErrorKind,
    /// What the client may see, outermost first.
    words: Vec<String>,
    source: Option<Box<dyn StdError + Send + Sync>>,
    refusal: Option<Refusal>,
    /// With these it is a JSON-RPC error, even from a tool.
    code_and_data: Option<(ErrorCode, Option<Value>)>,
}

/// The sort of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The person said no.
    Declined,
    /// The person dismissed the question, or the call was cancelled.
    Cancelled,
    /// No answer came in time.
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
    /// Any other failure.
    Other,
}

impl Error {
    /// An error of this kind, with a message for the client.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Inner {
            kind,
            words: vec![message.to_string()],
            source: None,
            refusal: None,
            code_and_data: None,
        }))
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

    /// The error that `?` converted, if it is an `E`.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        self.0.source.as_ref()?.downcast_ref()
    }

    /// A standard error with the whole text, for code outside handlers.
    pub fn into_std(self) -> Box<dyn StdError + Send + Sync> {
        self.to_string().into()
    }

    pub(crate) fn refusal(&self) -> Option<&Refusal> {
        self.0.refusal.as_ref()
    }

    pub(crate) fn code_and_data(&self) -> Option<&(ErrorCode, Option<Value>)> {
        self.0.code_and_data.as_ref()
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
        match self.0.source.as_deref() {
            Some(source) if is_exposed(source) => words.push(source.to_string()),
            source => {
                if words.is_empty() {
                    words.push(format!("`{handler}` failed"));
                }
                let io = source.and_then(|it| it.downcast_ref::<io::Error>());
                words.extend(io.map(|it| it.kind().to_string()));
            }
        }
        words.join(": ")
    }

    pub(crate) fn challenged(challenge: Challenge) -> Self {
        let ErrorData { code, message, data } = challenge.into();
        let mut error = Self::new(ErrorKind::NotAllowed, message);
        error.0.code_and_data = Some((code, data));
        error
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
        let source = error.into();
        if is_message {
            return Self::msg(source);
        }
        let kind = match source.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(io::ErrorKind::NotFound) => ErrorKind::NotFound,
            _ => ErrorKind::Other,
        };
        Self(Box::new(Inner {
            kind,
            words: Vec::new(),
            source: Some(source),
            refusal: None,
            code_and_data: None,
        }))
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
