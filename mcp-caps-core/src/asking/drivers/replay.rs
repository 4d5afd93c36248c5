//! The Replay driver: nothing is kept, and the body runs again with the answers so far.

use std::{
    collections::BTreeMap,
    time::{SystemTime, UNIX_EPOCH},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};

use super::{
    Binding, Exchange, InputRequired, Round, Run,
    exchange::{input_requests, round_deadline, start_again},
};
use crate::{
    Limits,
    handler::{Answers, Transcript},
    seal::Sealer,
    wire::ErrorData,
};

pub(crate) struct Replayer(pub(crate) Sealer);

#[derive(Serialize, Deserialize)]
struct State {
    /// Milliseconds since the Unix epoch.
    expires: u128,
    transcript: Transcript,
    /// The identity of the question under each key of this round.
    asked: BTreeMap<String, String>,
}

impl Replayer {
    pub(crate) async fn drive(
        &self,
        run: Run,
        exchange: &Exchange,
        limits: &Limits,
        binding: Binding,
    ) -> Result<Round, ErrorData> {
        let (mut run, questions) = match exchange.advance(run).await {
            Ok(round) => return Ok(round),
            Err(waiting) => waiting,
        };
        if run.call.mailbox().is_layered {
            run.call.mailbox().is_asking = true;
            run.call.stop();
            // A layer can fail the round. It cannot make a success of a body that has not run.
            if let failed @ (None | Some(Err(_))) = run.end().await {
                return Ok(Round::Ended(failed));
            }
        }
        run.call.cancel();
        let transcript = run.call.mailbox().transcript.take().unwrap_or_default();
        // What is inside a step has a `-`, and is not reached again once that step has ended.
        if transcript.keys().any(|it| !it.contains('-') && !run.call.mailbox().has_numbered(it)) {
            tracing::warn!(
                "a `replay` handler changed its question between rounds: put what varies in `once`"
            );
        }
        let state = State {
            expires: now() + round_deadline(&questions, limits).as_millis(),
            transcript,
            asked: questions.iter().map(|it| (it.key.clone(), it.identity.clone())).collect(),
        };
        let state = BASE64_URL_SAFE_NO_PAD.encode(
            self.0
                .seal(&serde_json::to_vec(&state).expect("every key is a string"), &binding.digest),
        );
        if state.len() > limits.message_bytes {
            return Err(ErrorData::internal_error(
                "the state of this call has outgrown the message limit",
                None,
            ));
        }
        Ok(Round::Asks(InputRequired { requests: input_requests(&questions), state }))
    }

    /// What earlier rounds knew, and the answers to the last one's questions.
    pub(crate) fn recall(
        &self,
        sealed: &str,
        mut answers: Answers,
        binding: Binding,
    ) -> Result<Transcript, ErrorData> {
        let opened = BASE64_URL_SAFE_NO_PAD
            .decode(sealed)
            .ok()
            .and_then(|it| serde_json::from_slice(&self.0.open(&it, &binding.digest)?).ok());
        let State { expires, mut transcript, asked } = opened.ok_or_else(|| {
            start_again(
                "This `requestState` was altered, or is for another call, caller or server key",
            )
        })?;
        if now() > expires {
            return Err(start_again("This `requestState` has expired"));
        }
        transcript.extend(
            asked.into_iter().filter_map(|(key, identity)| Some((identity, answers.remove(&key)?))),
        );
        Ok(transcript)
    }
}

fn now() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
}
