//! The Live driver, for revisions with a handshake: each question is a request to the client.

use std::{pin::pin, sync::Arc};

use futures::{StreamExt, stream::FuturesUnordered};

use super::{
    Binding, Exchange, Round, Run, WaitingRoom,
    exchange::{client_gone, deadline, gate, timed_out},
    waiting::Seat,
};
use crate::{
    handler::{Error, ErrorKind, Question, Signal},
    schema::excerpt,
};

pub(crate) async fn drive(
    mut run: Run,
    exchange: &Exchange,
    room: &Arc<WaitingRoom>,
    binding: Binding,
) -> Round {
    let mut open = FuturesUnordered::new();
    loop {
        let signal = tokio::select! {
            biased;
            Some(()) = open.next() => continue,
            signal = run.next() => signal,
        };
        match signal {
            Signal::Ended(outcome) => return Round::Ended(outcome),
            Signal::Notice(notice) => {
                // The client may be slow to take it, and open questions have their deadlines.
                let mut delivery = pin!(exchange.deliver(notice));
                while !tokio::select! {
                    biased;
                    () = &mut delivery => true,
                    Some(()) = open.next() => false,
                } {}
            }
            Signal::StartTask(_) => unreachable!("no handshake revision has tasks"),
            Signal::Questions(questions) => {
                exchange.outbound.require(&run.call.standing);
                let seat = Arc::new(room.seat(&exchange.origin.sender.owner, binding.bytes));
                for question in gate(exchange.origin.negotiation(), questions) {
                    open.push(put(question, exchange, room, seat.clone()));
                }
            }
        }
    }
}

async fn put(mut question: Question, exchange: &Exchange, room: &WaitingRoom, seat: Arc<Seat>) {
    if room.shutdown.deaf.is_cancelled() || !question.is_awaited() {
        return question.resolve(Err(client_gone()));
    }
    let patience = deadline(&question, &room.limits);
    let answer = tokio::select! {
        biased;
        answer = exchange.outbound.ask(question.method, question.params.take()) => {
            answer.map_err(|error| {
                let message = format!("the client could not answer: {}", excerpt(&error.message));
                Error::new(ErrorKind::Failed, message)
            })
        }
        () = question.reply.closed() => return,
        () = tokio::time::sleep(patience) => Err(timed_out()),
        () = seat.eviction.cancelled() => Err(timed_out()),
        () = room.shutdown.deaf.cancelled() => Err(client_gone()),
    };
    question.resolve(answer);
}
