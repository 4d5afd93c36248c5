use std::{
    sync::mpsc::{Receiver, RecvTimeoutError, channel},
    time::Duration,
};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    sync::mpsc::{UnboundedSender, unbounded_channel},
};

use crate::serving::Server;

/// A test that waits this long for a message has hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// A raw connection to a server in this process, through its real stdio transport.
pub struct Wire {
    input: Option<UnboundedSender<Vec<u8>>>,
    output: Receiver<Result<String, String>>,
}

impl Wire {
    /// Starts the server on a thread of its own.
    ///
    /// # Panics
    ///
    /// If no thread or runtime can be made.
    pub fn new(server: impl Into<Server>) -> Self {
        Self::start(server.into())
    }

    fn start(server: Server) -> Self {
        let (input, mut to_write) = unbounded_channel::<Vec<u8>>();
        let (read, output) = channel();
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        std::thread::spawn(move || {
            let ((mut writer, server_input), (server_output, reader)) =
                (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
            let _context = runtime.enter();
            crate::spawn(async move {
                while let Some(bytes) = to_write.recv().await
                    && writer.write_all(&bytes).await.is_ok()
                {}
            });
            let reading = async {
                let mut lines = BufReader::new(reader).lines();
                while let Ok(Some(line)) = lines.next_line().await {
                    drop(read.send(Ok(line)));
                }
            };
            let (served, ()) = runtime.block_on(async {
                tokio::join!(server.serve_streams(server_input, server_output), reading)
            });
            if let Err(error) = served {
                drop(read.send(Err(error.to_string())));
            }
            runtime.shutdown_background();
        });
        Self { input: Some(input), output }
    }

    /// Sends a message on a line of its own.
    pub fn send(&self, message: &Value) {
        self.send_bytes(crate::handler::json_text(message) + "\n");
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
        match self.output.recv_timeout(PATIENCE) {
            Ok(Ok(line)) => Some(serde_json::from_str(&line).expect("the server writes JSON")),
            Ok(Err(error)) => panic!("the server could not start: {error}"),
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("the server said nothing for {PATIENCE:?}"),
        }
    }
}
