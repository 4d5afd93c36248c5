//! One running server with several callers.

use std::sync::{Arc, mpsc};

use tokio::{runtime::Handle, sync::oneshot};

use super::{TestClient, Wire, ends};
use crate::{
    handler::{Caller, Sender},
    server::{Engine, Server},
    transport::stdio::serve_one,
    vocabulary::{Capability, Declaration, Negotiation, Revision},
};

/// A server that several clients share, each as a caller of its own. It runs until this and all of
/// them are dropped.
pub struct TestServer {
    engine: Arc<Engine>,
    runtime: Handle,
    /// The server stops when the last of these has gone.
    running: Arc<oneshot::Sender<()>>,
}

impl TestServer {
    /// Starts the server, with its background jobs.
    ///
    /// # Panics
    ///
    /// If it is wrongly declared.
    #[track_caller]
    pub fn new(server: impl Into<Server>) -> Self {
        let (server, (started, start)) = (server.into(), mpsc::channel());
        let (running, stopped) = oneshot::channel();
        let runtime = ends::on_own_thread(Box::new(move || {
            Box::pin(async move {
                let engine = Engine::new(server);
                drop(started.send(engine.clone()));
                let Ok(engine) = engine else { return };
                engine.start_background_jobs();
                drop(stopped.await);
                engine.tasks.abandon();
                engine.shut_down().await;
            })
        }));
        match start.recv().expect("the server panicked while it started") {
            Ok(engine) => Self { engine, runtime, running: running.into() },
            Err(error) => panic!("the server could not start: {error}"),
        }
    }

    /// Connects as `caller`, or as nobody with `None`. Two clients with one id and different scopes
    /// are one person with two tokens.
    pub fn connect(
        &self,
        caller: impl Into<Option<Caller>>,
        revision: Revision,
        capabilities: &[Capability],
    ) -> TestClient {
        TestClient::on(
            self.wire(caller),
            Negotiation::new(revision, Declaration::of(capabilities).to_json()),
        )
    }

    /// A raw connection as `caller`.
    pub fn wire(&self, caller: impl Into<Option<Caller>>) -> Wire {
        let sender = caller.into().map_or_default(Sender::known);
        let ((wire, input, output), engine, running) =
            (Wire::with_ends(), self.engine.clone(), self.running.clone());
        self.runtime.spawn(Box::pin(async move {
            let serve =
                |input, output| serve_one(engine, sender, Box::new(input), Box::new(output));
            super::streams::bridge(input, &output, serve).await;
            drop(running);
        }));
        wire
    }
}
