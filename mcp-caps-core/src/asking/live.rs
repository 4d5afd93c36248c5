//! The Live driver, for revisions with a handshake: each question is a request to the client.

use std::sync::Arc;

use futures::{StreamExt, stream::FuturesUnordered};
use rmcp::{
    ServiceError,
    model::{ClientResult, CustomRequest, ServerRequest},
    service::PeerRequestOptions,
};
use serde_json::Value;

use super::{
    Binding, Exchange, Round, Run, WaitingRoom,
    exchange::{client_gone, deadline, gate, timed_out},
    run::Event,
    waiting::Seat,
};
use crate::{
    handler::{Error, ErrorKind, Question, Result, Signal},
    schema::excerpt,
};

pub(crate) async fn drive(
    mut run: Run,
    exchange: &Exchange,
    room: &Arc<WaitingRoom>,
    binding: Binding,
) -> Round {
    let mut open = FuturesUnordered::new();
    let round = loop {
        let event = tokio::select! {
            biased;
            () = exchange.cancellation.cancelled() => break Round::Cancelled,
            Some(()) = open.next() => continue,
            event = run.next() => event,
        };
        match event {
            Event::Ended(outcome) => break Round::Ended(outcome),
            Event::Signal(Signal::Notice(notice)) => exchange.deliver(notice).await,
            Event::Signal(Signal::StartTask(_)) => unreachable!("no handshake revision has tasks"),
            Event::Signal(Signal::Questions(questions)) => {
                let seat = Arc::new(room.seat(exchange.origin.owner.clone(), binding.bytes));
                for question in gate(exchange.origin.negotiation(), questions) {
                    open.push(put(question, exchange, room, seat.clone()));
                }
            }
        }
    };
    // With the handler gone, each open question withdraws itself.
    drop(run);
    while open.next().await.is_some() {}
    round
}

async fn put(mut question: Question, exchange: &Exchange, room: &WaitingRoom, seat: Arc<Seat>) {
    if room.closing.is_cancelled() || !question.is_awaited() {
        return question.resolve(Err(client_gone()));
    }
    let request = CustomRequest::new(question.method, Some(question.params.take()));
    let sending = exchange.peer.send_cancellable_request(
        ServerRequest::CustomRequest(request),
        PeerRequestOptions::no_options(),
    );
    let Ok(mut sent) = Box::pin(sending).await else { return question.resolve(Err(client_gone())) };
    let patience = deadline(&question, &room.limits);
    let error = tokio::select! {
        biased;
        () = exchange.cancellation.cancelled() => Error::new(ErrorKind::Cancelled, "the call was cancelled"),
        answer = &mut sent.rx => return question.resolve(read(answer.unwrap_or(Err(ServiceError::TransportClosed)))),
        () = question.reply.closed() => Error::new(ErrorKind::Cancelled, "the answer is no longer needed"),
        () = tokio::time::sleep(patience) => timed_out(),
        () = seat.eviction.cancelled() => timed_out(),
        () = room.closing.cancelled() => client_gone(),
    };
    let reason = error.to_string();
    question.resolve(Err(error));
    if let Err(error) = Box::pin(sent.cancel(Some(reason))).await {
        tracing::debug!(%error, "a question was not withdrawn");
    }
}

fn read(answer: Result<ClientResult, ServiceError>) -> Result<Value> {
    match answer {
        Ok(ClientResult::CustomResult(result)) => Ok(result.0),
        Ok(result) => Ok(serde_json::to_value(result)?),
        Err(ServiceError::McpError(error)) => {
            let message = format!("the client could not answer: {}", excerpt(&error.message));
            Err(Error::new(ErrorKind::Failed, message))
        }
        Err(_) => Err(client_gone()),
    }
}
