use std::{future::poll_fn, pin::pin, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};

use crate::handler::{CallState, Result};

tokio::task_local! {
    static REPLAYED: Arc<CallState>;
}

/// Runs a Replay handler so that [`once`] can find its transcript.
pub(crate) async fn with_steps<T>(call: Arc<CallState>, handler: impl Future<Output = T>) -> T {
    REPLAYED.scope(call, handler).await
}

/// Runs `step` in the first round that reaches it, and gives its value back in later rounds.
///
/// This matters only under the `replay` option; elsewhere the step simply runs. The value travels
/// encrypted in the client's `requestState`, or is stored with a task in Redis. A step runs again if
/// its round is resent, or if its replica is lost while it runs.
///
/// # Errors
///
/// The step's own, which is not remembered.
pub async fn once<T: Serialize + DeserializeOwned>(
    name: &str,
    step: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Ok(call) = REPLAYED.try_with(Arc::clone) else { return step.await };
    let identity = call.mailbox().numbered(format!("step {name}"));
    let known = call.mailbox().transcript.as_ref().and_then(|it| it.get(&identity).cloned());
    if let Some(known) = known {
        return Ok(serde_json::from_value(known)?);
    }
    let mut hold = Hold::new(&call);
    #[cfg(feature = "redis")]
    checkpoint(&call, None).await?;
    let mut step = pin!(step);
    let value = poll_fn(|cx| {
        let asked = call.mailbox().questions_asked;
        let poll = step.as_mut().poll(cx);
        // A step that itself asks cannot finish in this round.
        if call.mailbox().questions_asked > asked {
            hold.release();
        }
        poll
    })
    .await?;
    let remembered = serde_json::to_value(&value)?;
    if let Some(transcript) = &mut call.mailbox().transcript {
        transcript.insert(identity.clone(), remembered.clone());
    }
    #[cfg(feature = "redis")]
    {
        let _storing = Hold::new(&call);
        drop(hold);
        checkpoint(&call, Some((identity, remembered))).await?;
    }
    Ok(value)
}

/// A stored task begins a step only while it is still this replica's, and goes on from one only when
/// that is stored.
#[cfg(feature = "redis")]
async fn checkpoint(call: &CallState, step: Option<(String, serde_json::Value)>) -> Result<()> {
    let Some(keeper) = call.mailbox().checkpoints.clone() else { return Ok(()) };
    let (stored, is_stored) = tokio::sync::oneshot::channel();
    drop(keeper.send(crate::handler::Checkpoint { step, stored }));
    is_stored.await.map_err(|_| crate::handler::Error::cancelled())
}

/// Keeps the round open while a step is under way.
struct Hold<'a>(Option<&'a CallState>);

impl<'a> Hold<'a> {
    fn new(call: &'a CallState) -> Self {
        call.mailbox().steps_running += 1;
        Self(Some(call))
    }

    fn release(&mut self) {
        if let Some(call) = self.0.take() {
            call.mailbox().steps_running -= 1;
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
