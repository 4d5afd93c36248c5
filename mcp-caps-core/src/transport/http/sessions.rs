//! The sessions of revisions with a handshake, and the streams that each keeps for resuming.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use tokio::time::Instant;

use super::stream::{Purpose, Reader, Stream};
use crate::{
    Lock,
    handler::Clearance,
    quota::{Owner, Quota, Share},
    server::{Connection, Engine},
    wire::{ErrorData, Outlet},
};

/// How many finished streams a session keeps that were read to their end, and for how long. The
/// connection may have been cut with their last events still on the way.
const KEPT_STREAMS: usize = 32;
const KEPT_FOR: Duration = Duration::from_mins(1);
/// For how long it keeps one that was not.
const UNREAD_KEPT_FOR: Duration = Duration::from_mins(5);
/// How much of what was read can be read again.
const KEPT_OF_A_CALL: usize = 256 * 1024;
const KEPT_OF_STANDALONE: usize = 8 * 1024;

pub(super) type StreamId = u64;
pub(super) const STANDALONE: StreamId = 0;

pub(super) struct Sessions {
    by_id: Mutex<HashMap<String, Arc<Session>>>,
    places: Arc<Quota>,
    kept_bytes: Arc<Quota>,
    idle: Duration,
}

pub(super) struct Session {
    pub(super) connection: Connection,
    pub(super) owner: Owner,
    /// Whether this replica has its subscriptions. It is locked while they change.
    #[cfg(feature = "redis")]
    pub(super) is_home: tokio::sync::Mutex<bool>,
    standalone: Arc<Stream>,
    kept_bytes: Arc<Quota>,
    state: Mutex<State>,
    _place: Share,
}

struct State {
    /// Each with what it takes to resume it, and once it has finished, its share of the bytes that all sessions keep.
    streams: BTreeMap<StreamId, (Arc<Stream>, Clearance, Option<Share>)>,
    last_stream: StreamId,
    visits: usize,
    last_visit: Instant,
}

/// A request that is being served. A session with none is idle.
pub(super) struct Visit(Arc<Session>);

impl Sessions {
    pub(super) fn new(engine: &Engine) -> Arc<Self> {
        let limits = engine.limits();
        Arc::new(Self {
            by_id: Mutex::default(),
            places: Quota::new(limits.sessions, "sessions"),
            kept_bytes: Quota::new(limits.resumable_bytes, "bytes kept for resuming"),
            // Only Redis knows whether a session is in use on other replicas.
            idle: if engine.is_replica() { Duration::MAX } else { limits.session_idle },
        })
    }

    /// A session that has yet to shake hands, and so has no id.
    pub(super) fn begin(&self, engine: &Arc<Engine>, owner: &Owner) -> Result<Visit, ErrorData> {
        let standalone = Stream::new(Purpose::Standalone, None);
        standalone.keep_for_resuming(KEPT_OF_STANDALONE);
        let state = State {
            streams: BTreeMap::new(),
            last_stream: STANDALONE,
            visits: 1,
            last_visit: Instant::now(),
        };
        Ok(Visit(Arc::new(Session {
            _place: self.places.take(owner, 1)?,
            connection: Connection::new(engine.clone(), standalone.clone()),
            owner: owner.clone(),
            #[cfg(feature = "redis")]
            is_home: false.into(),
            standalone,
            kept_bytes: self.kept_bytes.clone(),
            state: Mutex::new(state),
        })))
    }

    pub(super) fn add(&self, id: &str, visit: &Visit) {
        self.by_id.locked().entry(id.into()).or_insert_with(|| visit.0.clone());
    }

    #[cfg(feature = "redis")]
    pub(super) fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.by_id.locked().get(id).cloned()
    }

    #[cfg(feature = "redis")]
    pub(super) fn all(&self) -> Vec<(String, Arc<Session>)> {
        self.by_id.locked().clone().into_iter().collect()
    }

    /// Another caller's session is as unknown as one that never was.
    pub(super) fn visit(&self, id: &str, owner: &Owner) -> Option<Visit> {
        let sessions = self.by_id.locked();
        let session = sessions.get(id).filter(|it| it.owner == *owner)?;
        session.state.locked().visits += 1;
        Some(Visit(session.clone()))
    }

    pub(super) fn end(&self, id: &str) {
        let session = self.by_id.locked().remove(id);
        if let Some(session) = session {
            session.connection.cancel_calls();
            session.standalone.finish(None);
        }
    }

    /// Ends idle sessions and forgets old streams, for as long as there are sessions to have.
    pub(super) async fn sweep(this: Weak<Self>) {
        while let Some(idle) = this.upgrade().map(|it| it.sweep_once()) {
            tokio::time::sleep(
                (idle / 4).clamp(Duration::from_millis(10), Duration::from_secs(10)),
            )
            .await;
        }
    }

    fn sweep_once(&self) -> Duration {
        let is_idle = |_: &String, session: &mut Arc<Session>| {
            let mut state = session.state.locked();
            session.forget_old_streams(&mut state);
            state.visits == 0 && state.last_visit.elapsed() >= self.idle
        };
        // They are dropped, which cancels their calls, once the lock is free.
        let _ended: Vec<_> = self.by_id.locked().extract_if(is_idle).collect();
        self.idle
    }
}

impl Session {
    #[cfg(feature = "redis")]
    pub(super) fn is_in_use(&self) -> bool {
        self.state.locked().visits > 0
    }

    /// Ends the stream that is open for its changes, and forgets its subscriptions.
    #[cfg(feature = "redis")]
    pub(super) fn stop_listening(&self) {
        drop(self.standalone.read(None));
        self.connection.listener().inspect(|it| it.forget_resources());
    }

    fn forget_old_streams(&self, state: &mut State) {
        let mut read = 0;
        // Newest first, so that those are the ones that stay.
        let forgotten = state.streams.iter_mut().rev().filter_map(|(id, (stream, _, share))| {
            let (at, is_read, bytes) = stream.finished()?;
            read += usize::from(is_read);
            let is_wanted = match is_read {
                true => read <= KEPT_STREAMS && at.elapsed() < KEPT_FOR,
                false => at.elapsed() < UNREAD_KEPT_FOR,
            };
            if is_wanted && share.is_none() {
                *share = self.kept_bytes.take(&self.owner, bytes + size_of::<Stream>()).ok();
            }
            (!is_wanted || share.is_none()).then_some(*id)
        });
        for id in forgotten.collect::<Vec<_>>() {
            state.streams.remove(&id);
        }
    }
}

impl Visit {
    /// Lets the client resume a call's stream, under the id that this gives.
    pub(super) fn make_resumable(&self, stream: &Arc<Stream>, clearance: Clearance) -> StreamId {
        stream.keep_for_resuming(KEPT_OF_A_CALL);
        let mut state = self.0.state.locked();
        // Now and then, so that a session with many calls under way does not look at all of them
        // for each.
        if state.last_stream.is_multiple_of(1 + state.streams.len() as u64 / 64) {
            self.0.forget_old_streams(&mut state);
        }
        state.last_stream += 1;
        let id = state.last_stream;
        state.streams.insert(id, (stream.clone(), clearance, None));
        id
    }

    /// What a request needs to read that stream.
    pub(super) fn clearance(&self, id: StreamId) -> Clearance {
        if id == STANDALONE {
            return self.0.connection.listening_clearance();
        }
        self.0.state.locked().streams.get(&id).map_or_default(|it| it.1.clone())
    }

    /// `None` if that stream has nothing more to say.
    pub(super) fn resume(&self, id: StreamId, position: Option<u64>) -> Option<Reader> {
        if id == STANDALONE {
            return Some(self.0.standalone.read(position));
        }
        let reader = self.0.state.locked().streams.get(&id)?.0.read(position);
        reader.stream.finished().is_none_or(|(_, is_read, _)| !is_read).then_some(reader)
    }
}

impl std::ops::Deref for Visit {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut state = self.0.state.locked();
        (state.visits, state.last_visit) = (state.visits - 1, Instant::now());
    }
}
