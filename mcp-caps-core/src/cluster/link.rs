//! One replica's way to Redis. While that is down, everything here fails at once.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use redis::{FromRedisValue, RedisError, Script, ToRedisArgs, aio::MultiplexedConnection};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use super::envelope;
use crate::{
    digest::{hex_digest, random},
    seal::Sealer,
    wire::ErrorData,
};

/// The functions in a Lua file, as one script.
macro_rules! scripts {
    ($file:literal) => {
        std::sync::LazyLock::new(|| $crate::cluster::Link::script(include_str!($file)))
    };
}
pub(crate) use scripts;

pub(super) static REPLICAS: LazyLock<Script> = scripts!("replicas.lua");

/// The arguments of a function that takes none.
pub(crate) const NOTHING: Option<&str> = None;

pub(crate) struct Link {
    /// This replica's name, which no other process has had.
    pub(crate) id: String,
    pub(crate) lease: Duration,
    pub(super) client: redis::Client,
    prefix: String,
    /// Channels are not kept apart by database, so their names say which it is.
    channels: String,
    sealer: Sealer,
    pub(super) connection: watch::Sender<Option<Connection>>,
    /// The replicas whose lease held at that time.
    pub(super) living: watch::Sender<(Instant, Vec<String>)>,
}

#[derive(Clone)]
pub(super) struct Connection {
    pub(super) commands: MultiplexedConnection,
    pub(super) broken: CancellationToken,
    pub(super) since: Instant,
}

/// What a message is about. The last two are for one replica.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Topic {
    Changes,
    Switches,
    Sessions,
    /// A task's key, for the replica that runs it.
    TaskInput,
    /// A task's key, for those that watch it.
    TaskStatus,
    Requests,
    Replies,
}

impl Topic {
    pub(super) const ALL: [Self; 7] = [
        Self::Changes,
        Self::Switches,
        Self::Sessions,
        Self::TaskInput,
        Self::TaskStatus,
        Self::Requests,
        Self::Replies,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Changes => "changes",
            Self::Switches => "switches",
            Self::Sessions => "sessions",
            Self::TaskInput => "task-input",
            Self::TaskStatus => "task-status",
            Self::Requests => "requests",
            Self::Replies => "replies",
        }
    }
}

pub(crate) fn outage() -> ErrorData {
    ErrorData::internal_error(
        "the server cannot use its store, Redis, just now: try again later",
        None,
    )
}

/// As Redis takes a lifetime: at least 1, and exact in Lua's numbers.
pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().clamp(1, 1 << 42) as u64
}

impl Link {
    const ID_DIGITS: usize = 12;

    /// It does not connect yet.
    pub(crate) fn new(
        url: &str,
        server: &str,
        sealer: Sealer,
        lease: Duration,
    ) -> Result<Arc<Self>, String> {
        (lease >= Duration::from_millis(100)).ok_or("`replica_lease` must be 100 ms at least")?;
        // The URL can hold a password, so it is in no message.
        let client = redis::Client::open(url.trim()).map_err(|error| {
            format!("the Redis URL must look like redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS: {error}")
        })?;
        // The `redis` crate takes the process's provider, and panics if it cannot tell which.
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        Ok(Arc::new(Self {
            id: hex_digest(random::<16>())[..Self::ID_DIGITS].into(),
            lease,
            prefix: format!("{server}:"),
            channels: format!("{server}:{}:", client.get_connection_info().redis_settings().db()),
            client,
            sealer,
            connection: watch::Sender::new(None),
            living: watch::Sender::new((Instant::now(), Vec::new())),
        }))
    }

    pub(crate) fn script(functions: &str) -> Script {
        Script::new(
            &[include_str!("prelude.lua"), functions, "return run[ARGV[4]](unpack(ARGV, 5, 12))"]
                .concat(),
        )
    }

    /// The other replica that a handle or an id begins with.
    pub(crate) fn other_in<'a>(&self, labelled: &'a str) -> Option<&'a str> {
        let is_id =
            |it: &&str| it.len() == Self::ID_DIGITS && it.bytes().all(|it| it.is_ascii_hexdigit());
        Some(labelled.split_once('.')?.0).filter(is_id).filter(|it| *it != self.id)
    }

    pub(super) fn channel(&self, topic: Topic) -> String {
        let is_own = matches!(topic, Topic::Requests | Topic::Replies);
        format!(
            "{}{}{}",
            self.channels,
            topic.name(),
            if is_own { format!(":{}", self.id) } else { String::new() }
        )
    }

    /// Whether it has been connected for long enough that the other replicas are, too.
    pub(super) fn is_settled(&self) -> bool {
        self.connection.borrow().as_ref().is_some_and(|it| it.since.elapsed() >= self.lease / 2)
    }

    pub(crate) fn require_connection(&self) -> Result<(), ErrorData> {
        self.connection.borrow().is_some().ok_or_else(outage)
    }

    /// Runs one function of a script, atomically. After an `Err`, it may have run or not.
    pub(crate) async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        function: &str,
        arguments: impl ToRedisArgs,
    ) -> Result<T, ErrorData> {
        self.try_run(script, function, arguments).await.map_err(|error| {
            error.inspect(|error| tracing::warn!(%error, function, "a Redis command failed"));
            outage()
        })
    }

    /// With no error of its own if Redis was known to be down.
    pub(super) async fn try_run<T: FromRedisValue>(
        &self,
        script: &Script,
        function: &str,
        arguments: impl ToRedisArgs,
    ) -> Result<T, Option<RedisError>> {
        let Connection { mut commands, broken, .. } =
            self.connection.borrow().clone().ok_or(None)?;
        let mut invocation = script.prepare_invoke();
        invocation.arg((&self.prefix, &self.channels, &self.id, function)).arg(arguments);
        let running =
            broken.run_until_cancelled(invocation.invoke_async::<redis::Value>(&mut commands));
        let reply = running.await.ok_or(None)?;
        reply.and_then(|it| Ok(T::from_redis_value(it.extract_error()?)?)).map_err(|error| {
            if error.is_io_error() || error.is_unrecoverable_error() {
                broken.cancel();
            }
            Some(error)
        })
    }

    /// Runs it until Redis has answered, so it must do no harm to run it twice.
    pub(crate) async fn insist<T: FromRedisValue>(
        &self,
        script: &Script,
        function: &str,
        arguments: impl ToRedisArgs,
    ) -> T {
        loop {
            if let Ok(reply) = self.run(script, function, &arguments).await {
                return reply;
            }
            tokio::time::sleep(self.lease / 20).await;
            drop(self.connection.subscribe().wait_for(Option::is_some).await);
        }
    }

    pub(crate) fn seal(&self, place: &str, header: &impl Serialize, payload: &[u8]) -> Vec<u8> {
        envelope::seal(&self.sealer, &format!("{}{place}", self.prefix), header, payload)
    }

    pub(crate) fn open<T: DeserializeOwned>(
        &self,
        place: &str,
        sealed: &[u8],
    ) -> Result<(T, Vec<u8>), ErrorData> {
        envelope::open(&self.sealer, &format!("{}{place}", self.prefix), sealed)
    }

    /// Stands for a caller's id in a key, where a plain digest could be guessed.
    pub(crate) fn pseudonym(&self, name: &str) -> String {
        self.sealer.pseudonym(name)
    }

    /// To every replica that is connected, this one too.
    pub(crate) async fn publish(
        &self,
        topic: Topic,
        message: &impl Serialize,
    ) -> Result<(), ErrorData> {
        self.run(&REPLICAS, "publish", (topic.name(), self.seal(topic.name(), message, &[]))).await
    }

    /// Completes once `replica` is known to have lost its lease.
    pub(crate) async fn loss_of(&self, replica: &str) {
        let (since, mut living) = (Instant::now(), self.living.subscribe());
        drop(
            living
                .wait_for(|(at, living)| *at > since && !living.iter().any(|it| it == replica))
                .await,
        );
    }

    /// Gives the lease up, and so whatever is still held under it.
    pub(crate) async fn leave(&self) {
        drop(self.run::<()>(&REPLICAS, "leave", NOTHING).await);
    }
}
