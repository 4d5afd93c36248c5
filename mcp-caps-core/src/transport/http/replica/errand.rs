//! What replicas say to each other about requests and sessions.

use serde::{Deserialize, Serialize};

use crate::{
    handler::{Level, StoredSender},
    wire::ErrorData,
};

pub(super) type Headers = Vec<(String, String)>;

/// What one replica asks of another.
#[derive(Serialize, Deserialize)]
pub(crate) enum Errand {
    /// Serve this HTTP request, whose body follows. It has passed the checks of its host and token.
    Serve {
        relay: String,
        method: String,
        headers: Headers,
        sender: StoredSender,
    },
    /// Send the next part of that response.
    More {
        relay: String,
    },
    /// Its client has gone.
    Close {
        relay: String,
    },
    /// The client's answer to a question follows, unless that was an error.
    Answer {
        session: String,
        id: String,
        error: Option<ErrorData>,
        sender: StoredSender,
    },
    Subscribe {
        session: String,
        subscription: Subscribing,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Subscribing {
    pub(super) uri: String,
    pub(super) is_wanted: bool,
    pub(super) sender: StoredSender,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// Part of a response's body follows. The first part has the status and the headers.
    Part {
        head: Option<(u16, Headers)>,
        is_last: bool,
    },
    Done(Result<(), ErrorData>),
    /// What it is about is not here.
    Unknown,
}

/// What every replica is told of a session.
#[derive(Serialize, Deserialize)]
pub(crate) enum SessionNews {
    Level(Level),
    /// The id of the request, as JSON.
    Cancelled(Box<serde_json::value::RawValue>),
    Ended,
}
