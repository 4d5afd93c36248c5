//! The Suspend driver: the handler waits in this process, under a single-use handle.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio::sync::oneshot;

use super::{
    Binding, Exchange, InputRequired, Round, Run, WaitingRoom,
    exchange::{client_gone, input_requests, round_deadline, start_again, timed_out},
    waiting::Seat,
};
use crate::{
    Lock,
    digest::unguessable_id,
    handler::{Answers, Error, Origin, Question, Signal},
    wire::ErrorData,
};

pub(crate) struct Suspended {
    room: Arc<WaitingRoom>,
    /// What each handle begins with, so that other replicas know where to send its retry.
    label: String,
    handles: Mutex<HashMap<String, Waiting>>,
}

struct Waiting {
    binding: Binding,
    run: Run,
    questions: Vec<Question>,
    _seat: Seat,
    /// Dropping it ends the watch on the deadline.
    _watched: oneshot::Sender<()>,
}

impl Suspended {
    pub(crate) fn new(room: Arc<WaitingRoom>, label: String) -> Arc<Self> {
        Arc::new(Self { room, label, handles: Mutex::default() })
    }

    pub(crate) async fn drive(
        self: &Arc<Self>,
        run: Run,
        exchange: &Exchange,
        binding: Binding,
    ) -> Round {
        let (run, questions) = match exchange.advance(run).await {
            Ok(round) => return round,
            Err(waiting) => waiting,
        };
        let asks = InputRequired {
            requests: input_requests(&questions),
            state: self.label.clone() + &unguessable_id(),
        };
        let seat = self.room.seat(&exchange.origin.sender.owner, binding.bytes);
        let (eviction, patience) =
            (seat.eviction.clone(), round_deadline(&questions, &self.room.limits));
        let (watched, resumed) = oneshot::channel();
        let waiting = Waiting { binding, run, questions, _seat: seat, _watched: watched };
        self.handles.locked().insert(asks.state.clone(), waiting);

        let (this, handle) = (self.clone(), asks.state.clone());
        crate::spawn(async move {
            let failure: fn() -> Error = tokio::select! {
                _ = resumed => return,
                () = tokio::time::sleep(patience) => timed_out,
                () = eviction.cancelled() => timed_out,
                () = this.room.shutdown.deaf.cancelled() => client_gone,
            };
            let abandoned = this.handles.locked().remove(&handle).map(|it| (it.run, it.questions));
            if let Some((run, questions)) = abandoned {
                this.room.shutdown.over.run_until_cancelled(fail(run, questions, failure)).await;
            }
        });
        Round::Asks(asks)
    }

    /// Takes the handler back and gives it the answers. A wrong retry leaves it waiting.
    pub(crate) fn resume(
        &self,
        handle: &str,
        mut answers: Answers,
        origin: &Origin,
        binding: Binding,
    ) -> Result<Run, ErrorData> {
        let mut handles = self.handles.locked();
        if handles.get(handle).is_some_and(|it| it.binding != binding) {
            return Err(start_again(
                "This `requestState` is for another handler, other arguments or another caller",
            ));
        }
        handles.get(handle).map_or(Ok(()), |it| it.run.call.standing.admit(origin.caller()))?;
        let Waiting { run, questions, .. } = handles.remove(handle).ok_or_else(|| {
            let elsewhere = if self.label.is_empty() {
                "belongs to another replica"
            } else {
                "its replica has stopped"
            };
            start_again(&format!("This `requestState` is unknown, used or expired, or {elsewhere}"))
        })?;
        drop(handles);
        run.call.renegotiate(origin.negotiation());
        let mut unanswered = Vec::new();
        for question in questions {
            match answers.remove(&question.key) {
                Some(answer) => question.resolve(Ok(answer)),
                None => unanswered.push(question),
            }
        }
        run.call.ask_again(unanswered);
        Ok(run)
    }
}

/// Fails every question while the handler runs on to its end, so that it can clean up.
async fn fail(mut run: Run, questions: Vec<Question>, failure: fn() -> Error) {
    let mut signal = Signal::Questions(questions);
    loop {
        match signal {
            Signal::Questions(questions) => {
                questions.into_iter().for_each(|it| it.resolve(Err(failure())));
            }
            Signal::StartTask(started) => drop(started.send(Err(failure()))),
            Signal::Notice(_) => {}
            Signal::Ended(_) => return,
        }
        signal = run.next().await;
    }
}
