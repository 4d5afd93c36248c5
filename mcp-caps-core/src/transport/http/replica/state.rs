use std::{
    collections::HashMap,
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::errand::Report;
use crate::{
    cluster::{Link, Requests},
    server::Engine,
    transport::http::sessions::Sessions,
};

/// Where the next part of a relayed response is wanted.
pub(super) type Pull = oneshot::Sender<(Report, Vec<u8>)>;

pub(in crate::transport::http) struct Replica {
    pub(crate) link: Arc<Link>,
    pub(crate) requests: Requests<Report>,
    /// Fires once it has the current switches, or has found Redis down.
    pub(crate) ready: CancellationToken,
    /// Redis has refused it from the start, so its settings are wrong.
    pub(crate) is_refused: AtomicBool,
    pub(crate) has_connected: AtomicBool,
    pub(super) engine: Arc<Engine>,
    pub(super) sessions: Arc<Sessions>,
    /// The responses that other replicas are reading from this one.
    pub(super) relays: Mutex<HashMap<String, mpsc::Sender<Pull>>>,
}

impl Replica {
    pub(crate) fn new(link: Arc<Link>, engine: Arc<Engine>, sessions: Arc<Sessions>) -> Arc<Self> {
        // No response is silent for longer than `keep_alive`.
        let requests =
            Requests::new(link.clone(), engine.limits().keep_alive.saturating_add(link.lease));
        Arc::new(Self {
            link,
            requests,
            ready: CancellationToken::new(),
            is_refused: false.into(),
            has_connected: false.into(),
            engine,
            sessions,
            relays: Mutex::default(),
        })
    }
}
