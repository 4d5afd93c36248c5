//! A session's record in Redis. Each replica that the session visits has a copy, for its own calls.

use std::{
    collections::HashMap,
    mem::DropGuard,
    sync::{Arc, LazyLock},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    errand::{Errand, Report, SessionNews, Subscribing},
    state::Replica,
};
use crate::{
    Lock,
    cluster::{NOTHING, Topic, millis, outage, scripts},
    digest::hex_digest,
    handler::{Level, StoredClient, StoredSender},
    quota::Owner,
    transport::http::sessions::{Session, Visit},
    wire::{ErrorData, Id},
};

static SESSIONS: LazyLock<redis::Script> = scripts!("sessions.lua");
/// How often a session's home can move during one request, before that is given up.
pub(super) const MOST_MOVES: usize = 3;

#[derive(Serialize, Deserialize)]
struct Opened {
    owner: Option<String>,
    client: StoredClient,
}

impl Replica {
    /// An id is all that it takes to reach a session, so Redis is given only its digest.
    async fn run<T: redis::FromRedisValue>(
        &self,
        function: &str,
        id: &str,
        more: impl redis::ToRedisArgs,
    ) -> Result<T, ErrorData> {
        self.link.run(&SESSIONS, function, (hex_digest(id), more)).await
    }

    fn seal(&self, id: &str, part: &str, content: &impl Serialize) -> Vec<u8> {
        self.link.seal(&format!("session:{} {part}", hex_digest(id)), content, &[])
    }

    fn open<T: DeserializeOwned>(
        &self,
        id: &str,
        part: &str,
        sealed: &[u8],
    ) -> Result<T, ErrorData> {
        Ok(self.link.open(&format!("session:{} {part}", hex_digest(id)), sealed)?.0)
    }

    fn idle(&self) -> u64 {
        millis(self.engine.limits().session_idle)
    }

    /// Stores a session that has just shaken hands here.
    pub(crate) async fn store(self: &Arc<Self>, id: &str, visit: &Visit) -> Result<(), ErrorData> {
        let client = StoredClient::of(visit.connection.handshake_client().expect("it has an id"));
        let opened = Opened { owner: visit.owner.0.as_deref().map(Into::into), client };
        *visit.is_home.lock().await = true;
        let unstored = DropGuard::new(id, |id| self.sessions.end(id));
        self.run::<()>("open", id, (self.seal(id, "opened", &opened), self.idle())).await?;
        self.share_subscriptions(DropGuard::dismiss(unstored), visit);
        Ok(())
    }

    /// Comes before each request. If that is in a session, it brings this replica's copy up to date:
    /// makes it, or ends it.
    pub(crate) async fn prepare(
        self: &Arc<Self>,
        id: Option<&str>,
        owner: &Owner,
    ) -> Result<(), ErrorData> {
        self.ready.cancelled().await;
        let Some(id) = id else { return Ok(()) };
        let Some((opened, level)): Option<(Vec<u8>, Option<Vec<u8>>)> =
            self.run("visit", id, self.idle()).await?
        else {
            self.sessions.end(id);
            return Ok(());
        };
        if self.sessions.get(id).is_none() {
            let Opened { owner: its_owner, client } = self.open(id, "opened", &opened)?;
            let Some(client) =
                client.restore().filter(|_| its_owner.as_deref() == owner.0.as_deref())
            else {
                return Ok(());
            };
            let visit = self.sessions.begin(&self.engine, owner)?;
            visit.connection.greet(client);
            self.share_subscriptions(id, &visit);
            self.sessions.add(id, &visit);
        }
        if let Some(client) =
            self.sessions.get(id).as_ref().and_then(|it| it.connection.handshake_client())
        {
            *client.log_level.locked() = level.map(|it| self.open(id, "level", &it)).transpose()?;
            // Another replica may have been told that they have changed.
            client.forget_roots();
        }
        Ok(())
    }

    pub(super) async fn set_level(&self, id: &str, level: Level) -> Result<(), ErrorData> {
        self.run::<()>("set_level", id, self.seal(id, "level", &level)).await?;
        self.tell(id, SessionNews::Level(level)).await
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<(), ErrorData> {
        self.run::<()>("close", id, NOTHING).await?;
        self.tell(id, SessionNews::Ended).await
    }

    pub(super) async fn tell(&self, id: &str, news: SessionNews) -> Result<(), ErrorData> {
        self.link.publish(Topic::Sessions, &(&self.link.id, id, news)).await
    }

    pub(crate) fn hear(&self, message: &[u8]) -> Result<(), ErrorData> {
        let ((from, id, news), _): ((String, String, _), _) =
            self.link.open(Topic::Sessions.name(), message)?;
        let Some(session) = self.sessions.get(&id).filter(|_| from != self.link.id) else {
            return Ok(());
        };
        match news {
            SessionNews::Level(level) => {
                _ = session
                    .connection
                    .handshake_client()
                    .inspect(|it| *it.log_level.locked() = Some(level))
            }
            SessionNews::Cancelled(request) => {
                Id::read(&request).into_iter().for_each(|it| session.connection.cancel_call(it))
            }
            SessionNews::Ended => self.sessions.end(&id),
        }
        Ok(())
    }

    /// Keeps the sessions that are in use here from expiring, and lets go of the copies of those
    /// that have ended or moved.
    pub(crate) async fn review(&self) -> Result<(), ErrorData> {
        let mut stored = self.sessions.all();
        stored.retain(|it| it.1.connection.subscription_keeper.get().is_some());
        for sessions in stored.chunks(512) {
            let uses: Vec<_> =
                sessions.iter().map(|(id, it)| (hex_digest(id), it.is_in_use())).collect();
            let homes: Vec<Option<String>> =
                self.link.run(&SESSIONS, "review", (self.idle(), uses)).await?;
            for ((id, session), home) in sessions.iter().zip(homes) {
                match home {
                    None => self.sessions.end(id),
                    Some(home) if home != self.link.id && *session.is_home.lock().await => {
                        drop(self.home(id, session, None).await)
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(())
    }

    /// The other replica that is its home. With `None` it is this one, which takes the place of one
    /// that has `gone`.
    pub(super) async fn home(
        &self,
        id: &str,
        session: &Session,
        gone: Option<&str>,
    ) -> Result<Option<String>, ErrorData> {
        let mut is_home = session.is_home.lock().await;
        let (home, has_moved): (Option<String>, bool) =
            self.run("home", id, gone.unwrap_or_default()).await?;
        let home = home.ok_or_else(|| ErrorData::invalid_request("the session has ended", None))?;
        if *is_home && (has_moved || home != self.link.id) {
            session.stop_listening();
            *is_home = false;
        }
        if home == self.link.id && !*is_home {
            let fields: HashMap<String, Vec<u8>> = self.run("fields", id, NOTHING).await?;
            for (_, sealed) in fields.iter().filter(|it| it.0.starts_with("uri:")) {
                let Subscribing { uri, sender, .. } = self.open(id, "uri", sealed)?;
                session.connection.subscribe(&uri, &sender.restore())?;
            }
            session.connection.listener().inspect(|it| it.assume_changes());
            *is_home = true;
        }
        Ok(Some(home).filter(|it| *it != self.link.id))
    }

    fn share_subscriptions(self: &Arc<Self>, id: &str, visit: &Visit) {
        let (this, id) = (Arc::downgrade(self), id.to_owned());
        visit.connection.subscription_keeper.get_or_init(|| {
            Arc::new(move |uri, is_wanted, sender| {
                let (this, id) = (this.upgrade(), id.clone());
                let subscription =
                    Subscribing { uri, is_wanted, sender: StoredSender::of(&sender) };
                Box::pin(async move { this.ok_or_else(outage)?.subscribe(id, subscription).await })
            })
        });
    }

    async fn subscribe(&self, id: String, subscription: Subscribing) -> Result<(), ErrorData> {
        let (session, mut gone) = (self.sessions.get(&id).ok_or_else(outage)?, None);
        for _ in 0..MOST_MOVES {
            gone = self.home(&id, &session, gone.as_deref()).await?;
            let report = match &gone {
                Some(home) => {
                    let errand = Errand::Subscribe {
                        session: id.clone(),
                        subscription: subscription.clone(),
                    };
                    self.requests.ask(home, &errand, &[]).await?.map(|it| it.0)
                }
                None => Some(self.subscribe_here(&id, &subscription).await),
            };
            if let Some(Report::Done(done)) = report {
                return done;
            }
        }
        Err(outage())
    }

    pub(crate) async fn subscribe_here(&self, id: &str, subscription: &Subscribing) -> Report {
        let Some(session) = self.sessions.get(id) else { return Report::Unknown };
        let (is_home, Subscribing { uri, is_wanted, sender }) =
            (session.is_home.lock().await, subscription);
        if !*is_home {
            return Report::Unknown;
        }
        let field = |uri: &str| format!("uri:{}", hex_digest(format!("{id} {uri}")));
        let fields: Vec<_> = match is_wanted {
            true => match session.connection.subscribe(uri, &sender.clone().restore()) {
                Ok(()) => vec![(field(uri), self.seal(id, "uri", subscription))],
                refused => return Report::Done(refused),
            },
            false => {
                let ended = session
                    .connection
                    .listener()
                    .map_or_default(|it| it.interests.locked().unsubscribe(uri));
                ended.iter().chain([uri]).map(|it| (field(it), Vec::new())).collect()
            }
        };
        match self.run("subscribe", id, fields).await {
            Ok(false) => Report::Unknown,
            stored => Report::Done(stored.map(drop)),
        }
    }
}
