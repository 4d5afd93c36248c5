//! What the server has to say on one request, or between the requests of a session. It is kept
//! apart from the connection that carries it, so that another can take over.

use std::{
    collections::VecDeque,
    future::poll_fn,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::StatusCode;
use tokio::{sync::Notify, time::Instant};

use crate::{
    Lock,
    quota::{Owner, Quota, Share},
    wire::{Challenge, ErrorCode, Outgoing, Outlet},
};

/// With this much unread, notices wait.
const BACKLOG_BYTES: usize = 64 * 1024;
/// With this much unread and no reader, they are dropped.
const UNATTENDED_BYTES: usize = 128 * 1024;

pub(super) struct Stream {
    purpose: Purpose,
    state: Mutex<State>,
    room: Notify,
    /// What a large message counts against, and for whom, until it has been sent.
    account: Option<(Arc<Quota>, Owner)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A request whose client takes an event stream.
    Events,
    /// A request whose client takes only its reply.
    ReplyAlone,
    /// Whatever belongs to no request. It waits for a reader.
    Standalone,
}

#[derive(Default)]
struct State {
    /// What was read and is kept for resuming, and then what is unread.
    messages: VecDeque<Queued>,
    kept: usize,
    kept_bytes: usize,
    unread_bytes: usize,
    /// How many bytes to keep, if the stream can be resumed.
    keeps: Option<usize>,
    /// How many messages have been read. It is the number of the last.
    position: u64,
    readers: u32,
    has_reader: bool,
    waker: Option<Waker>,
    ending: Option<Ending>,
    /// What the reply asks for, if it refuses the caller.
    challenge: Option<Box<Challenge>>,
    finished_at: Option<Instant>,
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    NoReply,
    Result,
    Error(ErrorCode),
    /// The request was malformed.
    Refusal,
}

/// How a stream begins.
pub(super) enum Start {
    /// It has ended, and nothing came before its reply.
    Alone(Ending),
    /// The same, where the reply refuses the caller.
    Challenge(Box<Challenge>),
    /// It has ended with nothing to say.
    Silent,
    More,
}

/// Only the newest reader of a stream is given anything.
pub(super) struct Reader {
    pub(super) stream: Arc<Stream>,
    pub(super) number: u32,
}

struct Queued {
    text: Bytes,
    share: Option<Box<Share>>,
}

impl Queued {
    /// The copy that goes to a connection takes the share with it.
    fn into_sent(self) -> Bytes {
        if self.share.is_some() { Bytes::from_owner(self) } else { self.text }
    }
}

impl AsRef<[u8]> for Queued {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

impl Ending {
    /// In a session, any status but 200 could be taken for the end of the session.
    pub(super) fn status(self, is_in_session: bool) -> StatusCode {
        match self {
            Self::Refusal => StatusCode::BAD_REQUEST,
            Self::Error(code) if !is_in_session => match code {
                ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
                ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY => StatusCode::BAD_REQUEST,
                _ => StatusCode::OK,
            },
            _ => StatusCode::OK,
        }
    }
}

impl Stream {
    pub(super) fn new(purpose: Purpose, account: Option<(Arc<Quota>, Owner)>) -> Arc<Self> {
        Arc::new(Self { purpose, state: Mutex::default(), room: Notify::new(), account })
    }

    fn write(&self, message: Outgoing<'_>) -> Queued {
        let text = Bytes::from(message.into_bytes());
        let account = self.account.as_ref().filter(|_| text.len() > BACKLOG_BYTES);
        Queued { share: account.map(|(held, owner)| held.owe(owner, text.len()).into()), text }
    }

    pub(super) fn keep_for_resuming(&self, bytes: usize) {
        let mut state = self.state.locked();
        (state.keeps, state.finished_at) = (Some(bytes), state.ending.map(|_| Instant::now()));
    }

    /// Reads on from the message after `position`, or else from the first that nobody has read.
    pub(super) fn read(self: &Arc<Self>, position: Option<u64>) -> Reader {
        let mut state = self.state.locked();
        while state.kept > 0 && position.is_some_and(|it| it < state.position) {
            (state.kept, state.position) = (state.kept - 1, state.position - 1);
            let bytes = state.messages[state.kept].text.len();
            (state.kept_bytes, state.unread_bytes) =
                (state.kept_bytes - bytes, state.unread_bytes + bytes);
        }
        (state.readers, state.has_reader) = (state.readers + 1, true);
        state.wake();
        if state.readers > 1 || self.purpose == Purpose::Standalone {
            self.room.notify_waiters();
        }
        Reader { stream: self.clone(), number: state.readers }
    }

    /// If it has ended: when, whether all of it has been read, and its size in bytes.
    pub(super) fn finished(&self) -> Option<(Instant, bool, usize)> {
        let state = self.state.locked();
        Some((state.finished_at?, state.unread_bytes == 0, state.kept_bytes + state.unread_bytes))
    }

    /// A call does not wait for a reader who may never come back.
    fn has_room(&self) -> bool {
        let state = self.state.locked();
        if state.has_reader {
            state.unread_bytes < BACKLOG_BYTES
        } else {
            self.purpose != Purpose::Standalone
        }
    }
}

impl State {
    fn wake(&mut self) {
        if let Some(reader) = self.waker.take() {
            reader.wake();
        }
    }

    /// False if nobody could ever read it.
    fn push(&mut self, message: Queued) -> bool {
        let is_readable = self.ending.is_none() && (self.has_reader || self.keeps.is_some());
        if is_readable {
            self.unread_bytes += message.text.len();
            self.messages.push_back(message);
            self.wake();
        }
        is_readable
    }

    fn take_unread(&mut self) -> Option<Bytes> {
        let Queued { text, share } = self.messages.get_mut(self.kept)?;
        let message = Queued { text: text.clone(), share: share.take() }.into_sent();
        (self.kept, self.position) = (self.kept + 1, self.position + 1);
        self.unread_bytes -= message.len();
        self.kept_bytes += message.len();
        // The last message is kept whatever its size: it is the likeliest to have been cut off.
        while self.kept > 0 && self.keeps.is_none_or(|most| self.kept > 1 && self.kept_bytes > most)
        {
            self.kept -= 1;
            self.kept_bytes -= self.messages.pop_front().map_or(0, |it| it.text.len());
        }
        Some(message)
    }
}

impl Outlet for Stream {
    fn send(&self, message: Outgoing<'_>) -> bool {
        self.purpose != Purpose::ReplyAlone && {
            let (is_notice, message) =
                (matches!(message, Outgoing::Notification(..)), self.write(message));
            let mut state = self.state.locked();
            let is_surplus =
                is_notice && !state.has_reader && state.unread_bytes >= UNATTENDED_BYTES;
            !is_surplus && state.push(message)
        }
    }

    fn finish(&self, reply: Option<Outgoing<'_>>) {
        let ending = match &reply {
            None => Ending::NoReply,
            Some(Outgoing::Reply(_, Err(error))) => Ending::Error(error.code),
            Some(Outgoing::Refusal(..) | Outgoing::Batch { is_refused: true, .. }) => {
                Ending::Refusal
            }
            Some(_) => Ending::Result,
        };
        let challenge = match &reply {
            Some(Outgoing::Reply(_, Err(error))) => Challenge::within(error).map(Box::new),
            _ => None,
        };
        let reply = reply.map(|it| self.write(it));
        let mut state = self.state.locked();
        if let Some(reply) = reply {
            state.push(reply);
        }
        (state.ending, state.challenge) = (Some(ending), challenge);
        state.finished_at = state.keeps.map(|_| Instant::now());
        state.wake();
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            loop {
                let changed = self.room.notified();
                if self.has_room() {
                    return;
                }
                changed.await;
            }
        })
    }
}

impl Reader {
    pub(super) fn position(&self) -> u64 {
        self.stream.state.locked().position
    }

    /// Waits for the first message, or for the end.
    pub(super) async fn start(&self) -> Start {
        poll_fn(|cx| {
            let mut state = self.stream.state.locked();
            Poll::Ready(match (state.ending, state.messages.len()) {
                (None, 0) => {
                    state.waker = Some(cx.waker().clone());
                    return Poll::Pending;
                }
                (Some(_), 0) => Start::Silent,
                (Some(Ending::NoReply) | None, _) | (_, 2..) => Start::More,
                (Some(ending), 1) => {
                    state.challenge.take().map_or(Start::Alone(ending), Start::Challenge)
                }
            })
        })
        .await
    }

    /// The reply of a stream that has nothing else.
    pub(super) fn into_reply(self) -> Bytes {
        self.stream.state.locked().messages.pop_front().map_or_default(Queued::into_sent)
    }

    /// The next message and its number. `None` at the end, or once a newer reader has come.
    pub(super) async fn next(&self) -> Option<(u64, Bytes)> {
        poll_fn(|cx| {
            let mut state = self.stream.state.locked();
            if state.readers != self.number {
                return Poll::Ready(None);
            }
            let was_full = state.unread_bytes >= BACKLOG_BYTES;
            match state.take_unread() {
                None if state.ending.is_none() => {
                    state.waker = Some(cx.waker().clone());
                    Poll::Pending
                }
                message => {
                    if was_full {
                        self.stream.room.notify_waiters();
                    }
                    Poll::Ready(message.map(|it| (state.position, it)))
                }
            }
        })
        .await
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut state = self.stream.state.locked();
        if state.readers != self.number {
            return;
        }
        state.has_reader = false;
        if state.keeps.is_none() && state.ending.is_none() {
            (state.messages, state.unread_bytes) = (VecDeque::new(), 0);
        }
        if state.ending.is_none() {
            self.stream.room.notify_waiters();
        }
    }
}
