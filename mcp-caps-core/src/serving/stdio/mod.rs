//! Serving newline-delimited JSON-RPC, through our own `Transport` under rmcp's service.

mod decode;
mod lines;
mod outbox;
mod process;
mod replies;
mod service;
mod transport;

use std::{sync::Arc, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};

use super::{
    ServeError, Server, connection::Connection, engine::Engine, lane::Lane, placement::Placement,
    signals,
};
use outbox::Outbox;
use service::LineService;
use transport::LineTransport;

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
        Lane::run(|lane| {
            let engine = Engine::new(self, Placement::Lane(lane));
            async move {
                let engine = engine?;
                signals::close_on_signal(engine.room.closing.clone())?;
                let (input, output, _restore) = process::take_stdio()?;
                serve(engine, input, output).await;
                Ok(())
            }
        })?
    }

    /// Serves one client on a pair of streams, in your tokio runtime, until the input ends.
    ///
    /// # Errors
    ///
    /// If the server is wrongly declared.
    pub async fn serve_streams(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), ServeError> {
        serve(Engine::new(self, Placement::Hosted)?, Box::new(input), Box::new(output)).await;
        Ok(())
    }
}

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

async fn serve(engine: Arc<Engine>, input: Input, output: Output) {
    engine.start_jobs();
    let outbox = Arc::new(Outbox::default());
    let writer = crate::spawn(outbox.clone().write_to(output, engine.room.closing.clone()));
    let connection = Arc::new(Connection::new(engine.clone()));
    let transport = LineTransport::new(connection.clone(), input, outbox);
    let service = rmcp::service::serve_directly(LineService::new(connection), transport, None);
    // Dropping the service cancels the calls that it still has.
    let ending = match engine.room.overdue.run_until_cancelled(service.waiting()).await {
        Some(ended) => {
            if let Err(error) = ended {
                tracing::error!(%error, "serving stopped");
            }
            let ending = async { tokio::join!(writer, engine.settle()) };
            timeout(engine.room.limits.shutdown_grace, ending).await.map(drop)
        }
        None => timeout(Duration::from_secs(2), writer).await.map(drop),
    };
    if ending.is_err() {
        tracing::warn!("shutting down with work unfinished or replies unread");
    }
}
