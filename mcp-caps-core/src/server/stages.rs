//! The steps from the gate to the body, for a call that must wait for something before its body.

use std::sync::Arc;

use serde_json::Value;
use tracing::Instrument;

use super::{
    Engine,
    entry::Entry,
    jobs::{Held, Purpose},
};
use crate::{
    asking::confirm,
    handler::{Call, CallState, Error, Produced, Result, build_own},
    manifest::{Kind, Slot},
    scheduler::{self, Blocking},
    schema::{Arguments, Problems},
};

pub(super) struct Stages {
    pub(super) engine: Arc<Engine>,
    pub(super) entry: Arc<Entry>,
    pub(super) purpose: Purpose,
    /// What is wrong with the arguments, which are otherwise the call's.
    pub(super) problems: Option<Problems>,
    pub(super) becomes_task: bool,
    pub(super) held: Held,
}

impl Stages {
    pub(super) async fn run(mut self, mut call: Call) -> Result<Produced> {
        let (engine, entry, state) =
            (self.engine.clone(), self.entry.clone(), call.state().clone());
        engine.gate(&entry, &state.origin)?;
        self.problems.take().map_or(Ok(()), |it| Err(entry.wrong_arguments(&it)))?;
        if self.purpose == Purpose::Subscription && !entry.is_guarded() {
            return Ok(Produced::readable());
        }
        let question = entry.handler.tool.confirm.map(|pieces| entry.question(pieces, &call));
        let arguments = if entry.has_own {
            call.arguments.clone()
        } else {
            std::mem::take(&mut call.arguments)
        };
        let mut slots = entry
            .inputs
            .typed(Arguments::from(arguments))
            .map_err(|it| entry.wrong_arguments(&it))?;
        if entry.has_own {
            let roles: Vec<_> = entry.handler.parameters.iter().map(|it| it.role).collect();
            build_own(&roles, &mut slots, &entry.section.states(&*engine.server.state), &call)
                .await?;
        }
        drop(call);
        if let Some(question) = question {
            confirm(&state, question).await?;
        }
        if self.becomes_task {
            state.start_task().await?;
        }
        state.mailbox().has_reached_body = true;
        let produced = self.body(state, slots).await?;
        // Layers are told what the client will be.
        let is_found = entry.handler.kind != Kind::Resource || !produced.is_nothing();
        is_found.then_some(produced).ok_or_else(|| Error::not_found("Resource not found"))
    }

    /// What may block runs apart, so that a timeout can still answer for it.
    async fn body(self, state: Arc<CallState>, slots: Vec<Slot>) -> Result<Produced> {
        let (blocking, entry, span) =
            (self.entry.blocking(self.purpose), self.entry.clone(), state.observation.span());
        let body = async move {
            let Self { engine, entry, purpose, held: _held, .. } = self;
            engine.body(&entry, purpose, (Some(&state), state.origin.caller()), slots).await
        };
        let returned = match blocking {
            Blocking::Unlikely => body.await,
            _ => scheduler::run(blocking, body.instrument(span))
                .await
                .ok_or_else(|| Error::panicked(&entry.name))?,
        };
        returned.ok_or_else(Error::cancelled)?
    }
}

impl Entry {
    /// `pieces` are text and the names of arguments, in turn.
    fn question(&self, pieces: &[&str], call: &Call) -> String {
        let fill = |(at, piece): (usize, &&str)| match at % 2 {
            0 => piece.to_string(),
            _ => {
                let given = call.arguments().get(*piece).filter(|it| !it.is_null());
                as_one_line(given.unwrap_or(self.inputs.default_of(piece)))
            }
        };
        pieces.iter().enumerate().map(fill).collect()
    }
}

/// The model chose it, so it must not pass for more of the question, or hide any.
fn as_one_line(argument: &Value) -> String {
    let text = match argument {
        Value::String(text) => text.clone(),
        Value::Null => "(none)".into(),
        other => other.to_string(),
    };
    let is_layout = |it: char| {
        it.is_control() || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|it| if is_layout(it) { it.escape_default().collect() } else { it.to_string() })
        .collect()
}
