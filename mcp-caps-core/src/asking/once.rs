use std::{future::poll_fn, pin::pin, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::handler::{CallState, Error, Result};

tokio::task_local! {
    static REPLAYED: Arc<CallState>;
    /// The identity of the step that is being polled.
    static STEP: String;
}

/// Runs a Replay handler so that [`once`] can find its transcript.
pub(crate) async fn with_steps<T>(call: Arc<CallState>, handler: impl Future<Output = T>) -> T {
    REPLAYED.scope(call, handler).await
}

/// `name`, made particular to the enclosing step. What is inside a step is numbered apart, since a
/// later run skips it.
pub(super) fn within_step(name: String) -> String {
    STEP.try_with(|step| format!("{name}-{}", &crate::digest::hex_digest(step)[..16]))
        .unwrap_or(name)
}

/// Runs `step` in the first round that reaches it, and gives its value back in later rounds.
///
/// This matters only under the `replay` option; elsewhere the step simply runs. The value travels
/// encrypted in the client's `requestState`, or is stored with a task in Redis. A step runs again if
/// its round is resent, or if its replica is lost while it runs.
///
/// Steps of one name are told apart by the order in which they begin. Where that can vary, as
/// between concurrent branches, give each its own name.
///
/// # Errors
///
/// The step's own. A later round tries again, unless the handler went on to another step of that
/// name, as a loop does: then it is given the same error.
pub async fn once<T: Serialize + DeserializeOwned>(
    name: &str,
    step: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Ok(call) = REPLAYED.try_with(Arc::clone) else { return step.await };
    let (identity, next) = {
        let (mut mailbox, name) = (call.mailbox(), within_step(format!("step {name}")));
        (mailbox.numbered(name.clone()), mailbox.next_numbered(&name))
    };
    let known = |identity: &str| call.mailbox().transcript.as_ref()?.get(identity).cloned();
    if let Some(value) = known(&identity) {
        return Ok(serde_json::from_value(value)?);
    }
    if let Some(failure) = known(&failure_of(&identity))
        .filter(|_| known(&next).or(known(&failure_of(&next))).is_some())
    {
        return Err(Error::recalled(&failure));
    }
    let mut open = OpenStep::new(&call);
    checkpoint(&call, None).await?;
    let mut step = pin!(STEP.scope(identity.clone(), step));
    let outcome = poll_fn(|cx| {
        let asked = call.mailbox().questions_asked;
        let poll = step.as_mut().poll(cx);
        // A step that itself asks cannot finish in this round.
        if call.mailbox().questions_asked > asked {
            open.let_round_end();
        }
        poll
    })
    .await;
    let (identity, remembered) = match &outcome {
        Ok(value) => (identity, serde_json::to_value(value)?),
        Err(error) => (failure_of(&identity), error.remembered()),
    };
    if let Some(transcript) = &mut call.mailbox().transcript {
        transcript.insert(identity.clone(), remembered.clone());
    }
    checkpoint(&call, Some((identity, remembered))).await?;
    outcome
}

fn failure_of(identity: &str) -> String {
    format!("failed {identity}")
}

/// A stored task begins a step only while it is still this replica's, and goes on from one only when
/// that is stored.
async fn checkpoint(call: &CallState, step: Option<(String, Value)>) -> Result<()> {
    cfg_select! {
        feature = "redis" => {
            let Some(keeper) = call.mailbox().checkpoints.clone() else { return Ok(()) };
            let (stored, is_stored) = tokio::sync::oneshot::channel();
            drop(keeper.send(crate::handler::Checkpoint { step, is_nested: STEP.try_with(|_| ()).is_ok(), stored }));
            is_stored.await.map_err(|_| Error::cancelled())
        }
        _ => {
            let _ = (call, step);
            Ok(())
        }
    }
}

/// A step under way. It keeps the round open, until it asks.
struct OpenStep<'a> {
    call: &'a CallState,
    holds_round: bool,
}

impl<'a> OpenStep<'a> {
    fn new(call: &'a CallState) -> Self {
        let mut mailbox = call.mailbox();
        mailbox.steps_running += 1;
        mailbox.steps_open += 1;
        Self { call, holds_round: true }
    }

    fn let_round_end(&mut self) {
        self.call.mailbox().steps_running -= usize::from(std::mem::take(&mut self.holds_round));
    }
}

impl Drop for OpenStep<'_> {
    fn drop(&mut self) {
        self.let_round_end();
        self.call.mailbox().steps_open -= 1;
    }
}
