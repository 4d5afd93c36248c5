//! The cap on handlers that wait for a client.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use tokio_util::sync::CancellationToken;

use crate::{Limits, Lock, quota::Owner, shutdown::Shutdown};

/// What all drivers share.
pub(crate) struct WaitingRoom {
    pub(crate) limits: Limits,
    pub(crate) shutdown: Shutdown,
    seats: Mutex<Seats>,
}

#[derive(Default)]
struct Seats {
    by_owner: HashMap<Owner, Holding>,
    count: usize,
    bytes: usize,
    issued: u64,
}

#[derive(Default)]
struct Holding {
    /// Each seat's bytes and its eviction, oldest first.
    seats: BTreeMap<u64, (usize, CancellationToken)>,
    bytes: usize,
}

/// A waiting handler's place. Dropping it frees the place.
pub(super) struct Seat {
    room: Arc<WaitingRoom>,
    owner: Owner,
    number: u64,
    pub(super) eviction: CancellationToken,
}

impl WaitingRoom {
    pub(crate) fn new(limits: Limits, shutdown: Shutdown) -> Arc<Self> {
        Arc::new(Self { limits, shutdown, seats: Mutex::default() })
    }

    /// Past a cap, the oldest handler of the caller who holds the most makes way, so that one
    /// caller cannot crowd out the others.
    pub(super) fn seat(self: &Arc<Self>, owner: &Owner, bytes: usize) -> Seat {
        let eviction = CancellationToken::new();
        let mut seats = self.seats.locked();
        let number = seats.add(owner.clone(), bytes, eviction.clone());
        while seats.count > self.limits.waiting_handlers || seats.bytes > self.limits.waiting_bytes
        {
            let is_crowded = seats.count > self.limits.waiting_handlers;
            let candidates = seats.by_owner.iter().filter_map(|(owner, holding)| {
                let weight = if is_crowded { holding.seats.len() } else { holding.bytes };
                Some((weight, *holding.seats.keys().next()?, owner))
            });
            let heaviest = candidates.max_by_key(|it| (it.0, std::cmp::Reverse(it.1)));
            let Some((oldest, owner)) = heaviest.map(|it| (it.1, it.2.clone())) else { break };
            seats.remove(&owner, oldest).inspect(CancellationToken::cancel);
        }
        Seat { room: self.clone(), owner: owner.clone(), number, eviction }
    }
}

impl Seats {
    fn add(&mut self, owner: Owner, bytes: usize, eviction: CancellationToken) -> u64 {
        self.issued += 1;
        self.count += 1;
        self.bytes += bytes;
        let holding = self.by_owner.entry(owner).or_default();
        holding.bytes += bytes;
        holding.seats.insert(self.issued, (bytes, eviction));
        self.issued
    }

    fn remove(&mut self, owner: &Owner, number: u64) -> Option<CancellationToken> {
        let holding = self.by_owner.get_mut(owner)?;
        let (bytes, eviction) = holding.seats.remove(&number)?;
        holding.bytes -= bytes;
        if holding.seats.is_empty() {
            self.by_owner.remove(owner);
        }
        self.count -= 1;
        self.bytes -= bytes;
        Some(eviction)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.room.seats.locked().remove(&self.owner, self.number);
    }
}
