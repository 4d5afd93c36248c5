//! The Suspend driver: the handler waits in this process, under a single-use handle.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures::FutureExt;
use rmcp::ErrorData;
use tokio::sync::oneshot;

use super::{
    Binding, Exchange, InputRequired, Round, Run, WaitingRoom,
    digest::unguessable_id,
    exchange::{client_gone, input_requests, round_deadline, start_again, timed_out},
    run::Event,
    waiting::Seat,
};
use crate::{
    Lock,
    handler::{Answers, Error, Question, Signal},
};

pub(crate) struct Suspended {
    room: Arc<WaitingRoom>,
    handles: Mutex<HashMap<String, (Binding, Claim)>>,
}

/// Asks the task that keeps a handler to hand it over.
type Claim = oneshot::Sender<oneshot::Sender<(Run, Vec<Question>)>>;

const UNKNOWN: &str =
    "This `requestState` is unknown, used or expired, or belongs to another replica";

impl Suspended {
    pub(crate) fn new(room: Arc<WaitingRoom>) -> Arc<Self> {
        Arc::new(Self { room, handles: Mutex::default() })
    }

    pub(crate) async fn drive(
        self: &Arc<Self>,
        run: Run,
        exchange: &Exchange,
        binding: Binding,
    ) -> Result<Round, ErrorData> {
        let (run, questions) = match exchange.advance(run).await {
            Ok(round) => return Ok(round),
            Err(waiting) => waiting,
        };
        let asks = InputRequired { requests: input_requests(&questions)?, state: unguessable_id() };
        let (claim, claimed) = oneshot::channel();
        self.handles.locked().insert(asks.state.clone(), (binding, claim));
        let seat = self.room.seat(exchange.origin.owner.clone(), binding.bytes);
        self.room
            .detached
            .spawn(self.clone().keep(asks.state.clone(), run, questions, seat, claimed).boxed());
        Ok(Round::Asks(asks))
    }

    /// Takes the handler back and gives it the answers. A wrong retry leaves it waiting.
    pub(crate) async fn resume(
        &self,
        handle: &str,
        mut answers: Answers,
        exchange: &Exchange,
        binding: Binding,
    ) -> Result<Run, ErrorData> {
        let (hand_over, handed_over) = oneshot::channel();
        {
            let mut handles = self.handles.locked();
            if handles.get(handle).is_some_and(|it| it.0 != binding) {
                return Err(start_again(
                    "This `requestState` is for another handler, other arguments or another caller",
                ));
            }
            let (_, claim) = handles.remove(handle).ok_or_else(|| start_again(UNKNOWN))?;
            drop(claim.send(hand_over));
        }
        let (run, questions) = handed_over.await.map_err(|_| start_again(UNKNOWN))?;
        run.call.renegotiate(exchange.origin.negotiation());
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

    async fn keep(
        self: Arc<Self>,
        handle: String,
        mut run: Run,
        questions: Vec<Question>,
        seat: Seat,
        mut claimed: oneshot::Receiver<oneshot::Sender<(Run, Vec<Question>)>>,
    ) {
        let failure: fn() -> Error = tokio::select! {
            biased;
            Ok(hand_over) = &mut claimed => return drop(hand_over.send((run, questions))),
            () = tokio::time::sleep(round_deadline(&questions, &self.room.limits)) => timed_out,
            () = seat.eviction.cancelled() => timed_out,
            () = self.room.closing.cancelled() => client_gone,
            () = run.idle() => unreachable!("idling never ends"),
        };
        drop(seat);
        self.handles.locked().remove(&handle);
        // A retry may have claimed the handle just before it was removed.
        if let Ok(hand_over) = claimed.try_recv() {
            return drop(hand_over.send((run, questions)));
        }
        // The handler runs on to its end, so that it can clean up.
        let mut event = Event::Signal(Signal::Questions(questions));
        while let Event::Signal(signal) = event {
            match signal {
                Signal::Questions(questions) => {
                    questions.into_iter().for_each(|it| it.resolve(Err(failure())))
                }
                Signal::StartTask(started) => drop(started.send(Err(failure()))),
                Signal::Notice(_) => {}
            }
            event = run.next().await;
        }
    }
}
