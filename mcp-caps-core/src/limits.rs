use std::time::Duration;

const MIB: usize = 1024 * 1024;

/// The sizes, counts and deadlines past which a server refuses or gives up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Limits {
    /// The largest message from a client, in bytes. 16 MiB.
    pub message_bytes: usize,
    /// The values and member names in one message. 1,048,576.
    pub message_values: usize,
    /// How deeply a message may nest. 100; the JSON parser stops at 127 whatever is set.
    pub nesting: usize,
    /// Calls that have not been answered yet. 20,000.
    pub calls_in_flight: usize,
    /// The arguments of running handlers, subscribed URIs and large HTTP replies that are still
    /// unsent, together, in bytes. 512 MiB.
    pub held_bytes: usize,
    /// Handlers that wait for an answer from the client. 10,000.
    pub waiting_handlers: usize,
    /// The arguments of all waiting handlers together, in bytes. 64 MiB.
    pub waiting_bytes: usize,
    /// Tasks, running or finished. 10,000.
    pub tasks: usize,
    /// The results of finished tasks together, in bytes. 256 MiB.
    pub task_bytes: usize,
    /// The HTTP bodies that are being read, together, in bytes. 256 MiB.
    pub upload_bytes: usize,
    /// The finished streams that HTTP sessions keep for resuming, together, in bytes. 256 MiB.
    pub resumable_bytes: usize,
    /// Open connections under `serve_http`, as far as the system gives descriptors. 10,000.
    pub connections: usize,
    /// HTTP sessions. 10,000.
    pub sessions: usize,
    /// `subscriptions/listen` streams on the server, and URIs on one stream or connection. 10,000.
    pub subscriptions: usize,
    /// How long a person has to answer. 10 minutes.
    pub person_deadline: Duration,
    /// How long the client's model has to answer. 2 minutes.
    pub sampling_deadline: Duration,
    /// How long the client has to list its roots. 10 seconds.
    pub roots_deadline: Duration,
    /// How long any question waits inside a task. 24 hours.
    pub task_question_deadline: Duration,
    /// How long the result of a finished task is kept. 1 hour.
    pub task_retention: Duration,
    /// How long an HTTP session may be idle. 30 minutes.
    pub session_idle: Duration,
    /// How long an HTTP request's headers may take, and how long its body may stall. 30 seconds.
    pub read_deadline: Duration,
    /// How long no byte may move on a connection under `serve_http`. 2 minutes.
    pub connection_idle: Duration,
    /// How long an HTTP reply may be silent before something is sent to keep it open. 15 seconds.
    pub keep_alive: Duration,
    /// How long a shutdown waits for the calls in flight. 30 seconds.
    pub shutdown_grace: Duration,
    /// How long a replica may be silent before others take over its work. 10 seconds.
    pub replica_lease: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_bytes: 16 * MIB,
            message_values: 1 << 20,
            nesting: 100,
            calls_in_flight: 20_000,
            held_bytes: 512 * MIB,
            waiting_handlers: 10_000,
            waiting_bytes: 64 * MIB,
            tasks: 10_000,
            task_bytes: 256 * MIB,
            upload_bytes: 256 * MIB,
            resumable_bytes: 256 * MIB,
            connections: 10_000,
            sessions: 10_000,
            subscriptions: 10_000,
            person_deadline: Duration::from_mins(10),
            sampling_deadline: Duration::from_mins(2),
            roots_deadline: Duration::from_secs(10),
            task_question_deadline: Duration::from_hours(24),
            task_retention: Duration::from_hours(1),
            session_idle: Duration::from_mins(30),
            read_deadline: Duration::from_secs(30),
            connection_idle: Duration::from_mins(2),
            keep_alive: Duration::from_secs(15),
            shutdown_grace: Duration::from_secs(30),
            replica_lease: Duration::from_secs(10),
        }
    }
}
