use std::{
    sync::mpsc::{Receiver, RecvTimeoutError, channel},
    time::Duration,
};

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::ends::{Input, Output, on_own_thread};
use crate::server::{ServeError, Server};

type Transport = fn(Server, Input, &Output) -> BoxFuture<'_, Result<(), ServeError>>;

/// A test that waits this long for a message has hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// A raw connection to a server in this process, through a real transport.
pub struct Wire {
    input: Option<UnboundedSender<Vec<u8>>>,
    output: Receiver<Result<String, String>>,
    pub(super) patience: Duration,
}

impl Wire {
    /// Starts the server on a thread of its own, on the stdio transport.
    ///
    /// # Panics
    ///
    /// If no thread or runtime can be made.
    pub fn new(server: impl Into<Server>) -> Self {
        Self::start(server.into(), |server, input, output| {
            Box::pin(super::streams::bridge(input, output, |input, output| {
                server.serve_streams(input, output)
            }))
        })
    }

    /// Like [`new`](Self::new), through the server's HTTP service, with no socket. Each line is
    /// the body of a POST, with the headers and the session that a client would give it. The server's
    /// `local_caller` comes with each, as if from middleware.
    ///
    /// # Panics
    ///
    /// If no thread or runtime can be made.
    #[cfg(feature = "http")]
    pub fn over_http(server: impl Into<Server>) -> Self {
        Self::start(server.into(), |server, input, output| {
            Box::pin(super::http::serve(server, input, output))
        })
    }

    fn start(server: Server, transport: Transport) -> Self {
        let (wire, input, output) = Self::with_ends();
        on_own_thread(Box::new(move || {
            Box::pin(async move {
                if let Err(error) = transport(server, input, &output).await {
                    drop(output.send(Err(error.to_string())));
                }
            })
        }));
        wire
    }

    pub(super) fn with_ends() -> (Self, Input, Output) {
        let ((input, sent), (received, output)) = (unbounded_channel(), channel());
        (Self { input: Some(input), output, patience: PATIENCE }, sent, received)
    }

    /// Sends a message on a line of its own.
    pub fn send(&self, message: &Value) {
        self.send_bytes(crate::wire::json_text(message) + "\n");
    }

    /// Sends these bytes exactly, with no line end added.
    pub fn send_bytes(&self, bytes: impl Into<Vec<u8>>) {
        if let Some(input) = &self.input {
            drop(input.send(bytes.into()));
        }
    }

    /// Ends the server's input. Its remaining messages can still be received.
    pub fn close(&mut self) {
        self.input = None;
    }

    /// The server's next message, or `None` once it has stopped.
    ///
    /// # Panics
    ///
    /// If the server could not start, or says nothing for a minute.
    #[track_caller]
    pub fn receive(&self) -> Option<Value> {
        match self.output.recv_timeout(self.patience) {
            Ok(Ok(line)) => Some(serde_json::from_str(&line).expect("the server writes JSON")),
            Ok(Err(error)) => panic!("the server could not start: {error}"),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("the server said nothing for {PATIENCE:?}"),
        }
    }
}
