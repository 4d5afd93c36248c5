//! Serving newline-delimited JSON-RPC.

mod lines;
mod outbox;
mod process;

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::signals;
use crate::{
    handler::Sender,
    scheduler::{self, Threads},
    server::{Connection, Engine, ServeError, Server},
    wire::{Frame, Message, Outlet, decode, refuse_too_large},
};
use lines::{Input, Line, Lines};
use outbox::{Outbox, Output};
pub(crate) use process::take_streams;

impl Server {
    /// Serves on standard input and output until the input ends or a signal comes, and then until
    /// the calls in flight have ended. It brings its own runtime and blocks.
    ///
    /// From here on, whatever the program prints goes to standard error, and its standard input is
    /// empty, so that neither it nor a child process can corrupt the protocol.
    ///
    /// # Errors
    ///
    /// If the server is wrongly declared, or the streams cannot be taken.
    pub fn serve_stdio(self) -> Result<(), ServeError> {
        let threads = Threads::new()?;
        let engine = threads.enter(|| Engine::new(self))??;
        threads.run(async move {
            signals::close_on_signal(engine.shutdown.closing.clone())?;
            let (input, output, _restore) = process::take_stdio()?;
            serve(engine, input, output).await;
            Ok(())
        })?
    }

    /// Serves one client on a pair of streams, in your tokio runtime, until the input ends.
    /// Dropping the future cancels its calls, its tasks and the background jobs.
    ///
    /// # Errors
    ///
    /// If the server is wrongly declared.
    pub async fn serve_streams(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), ServeError> {
        serve(Engine::new(self)?, Box::new(input), Box::new(output)).await;
        Ok(())
    }
}

async fn serve(engine: Arc<Engine>, input: Input, output: Output) {
    let shutdown = &engine.shutdown;
    let _stop = [&shutdown.closing, &shutdown.over].map(|it| it.drop_guard_ref());
    engine.start_background_jobs();
    let outbox = Arc::new(Outbox::default());
    let writer = crate::spawn(outbox.clone().write_to(output, shutdown.closing.clone()));
    let writer = AbortOnDropHandle::new(writer);
    let connection = Connection::new(engine.clone(), outbox.clone());
    let sender = Sender::alone(engine.server.local_caller.clone());
    shutdown.closing.run_until_cancelled(read(input, &engine, &connection, sender, &outbox)).await;

    engine.tasks.abandon();
    let last_replies = engine.shut_down().await;
    outbox.close();
    if tokio::time::timeout_at(last_replies, writer).await.is_err() {
        tracing::warn!("shutting down with replies unread");
    }
}

/// Serves one of several clients, whose end is not the server's.
pub(crate) async fn serve_one(engine: Arc<Engine>, sender: Sender, input: Input, output: Output) {
    let outbox = Arc::new(Outbox::default());
    let reading = async {
        read(input, &engine, &Connection::new(engine.clone(), outbox.clone()), sender, &outbox)
            .await;
        outbox.close();
    };
    tokio::join!(reading, outbox.clone().write_to(output, CancellationToken::new()));
}

/// Reads to the end of the input.
async fn read(
    input: Input,
    engine: &Engine,
    connection: &Connection,
    sender: Sender,
    outbox: &Arc<Outbox>,
) {
    let (limits, outlet) = (engine.limits(), outbox.clone() as Arc<dyn Outlet>);
    let mut lines = Lines::new(input, limits.message_bytes);
    loop {
        let has_more = lines.fill().await;
        while let Some(line) = lines.next() {
            let frame = match line {
                Line::Whole(line) if line.trim_ascii().is_empty() => continue,
                Line::Whole(line) => decode(line, limits),
                Line::TooLarge(scan) => refuse_too_large(&scan, limits),
            };
            match frame {
                // A reply to such a line could start a storm of errors.
                Frame::One(Message::Unanswerable(error)) => {
                    tracing::warn!(reason = %error.message, "skipped a line that is not JSON-RPC");
                }
                frame => connection.receive(frame, sender.clone(), &outlet),
            }
            if outbox.is_full() {
                outbox.room().await;
            }
        }
        if !has_more {
            return;
        }
        if lines.is_in_burst() {
            scheduler::catch_up().await;
        }
    }
}
