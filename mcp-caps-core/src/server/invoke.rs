//! One request to one handler: the gate, the arguments, and the choice of driver.

use std::sync::Arc;

use super::{Engine, catalog::Entry, jobs::Purpose, request::Served};
use crate::{
    asking::drivers::{Binding, Exchange, Round, Run, live},
    handler::{Answers, Caller, Error, Origin, Outcome, Transcript},
    manifest::{Driver, Kind, Slot},
    quota::{Owner, Share},
    scheduler::catching,
    schema::{Arguments, bytes_of},
    tasks::NewTask,
    vocabulary::{Capability, Revision},
    wire::{ErrorData, JsonObject},
};

/// What a request brings for its handler.
#[derive(Default)]
pub(crate) struct Input {
    pub(crate) arguments: Arguments,
    pub(crate) answers: Answers,
    pub(crate) state: Option<String>,
    /// What was read, if the handler is a resource's.
    pub(crate) uri: String,
    pub(crate) purpose: Purpose,
}

/// A handler, and how its outcome is to be put.
struct Invocation {
    engine: Arc<Engine>,
    entry: Arc<Entry>,
    revision: Revision,
    uri: String,
    purpose: Purpose,
}

/// Why a handler does not run.
enum Stop {
    /// The handler would have failed in the same way, so a model should see it.
    Failure(Error),
    Protocol(ErrorData),
}

impl From<ErrorData> for Stop {
    fn from(error: ErrorData) -> Self {
        Self::Protocol(error)
    }
}

impl Engine {
    pub(crate) fn invoke(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        mut input: Input,
        exchange: Exchange,
    ) -> Result<Served, ErrorData> {
        let in_flight = self.calls.take(&exchange.origin.sender.owner, 1)?;
        let (revision, uri) = (exchange.origin.revision(), std::mem::take(&mut input.uri));
        let invocation = Invocation {
            engine: self.clone(),
            entry: entry.clone(),
            revision,
            uri,
            purpose: input.purpose,
        };
        if entry.handler.kind != Kind::Resource {
            entry.inputs.drop_additions(&mut input.arguments, &self.server.ignored_arguments);
        }
        match invocation.begin(input, &exchange.origin) {
            Ok(begun) => Ok(invocation.go_on(begun, exchange, in_flight)),
            Err(Stop::Failure(error)) => invocation.conclude(Some(Err(error))).map(Served::Now),
            Err(Stop::Protocol(error)) => Err(error),
        }
    }

    /// A small call is bounded by the limit on calls. It is counted only when room is short.
    pub(super) fn hold(&self, input: &Input, owner: &Owner) -> Result<Option<Share>, ErrorData> {
        const SMALL_BYTES: usize = 4096;
        let state = input.state.as_ref().map_or(0, String::len);
        let bytes = input.arguments.bytes() + bytes_of(input.answers.iter()) + state;
        (bytes > SMALL_BYTES || self.held.is_tight())
            .then(|| self.held.take(owner, bytes))
            .transpose()
    }
}

enum Begun {
    /// The handler has nothing to say before its result.
    Silent(Vec<Slot>, Option<Caller>, Option<Share>),
    Driven(Run, Binding),
    Task(Run, NewTask),
}

impl Invocation {
    fn begin(&self, input: Input, origin: &Origin) -> Result<Begun, Stop> {
        let (Self { engine, entry, .. }, handler) = (self, self.entry.handler);
        let is_live = self.is_live();
        if is_live && input.state.is_some() {
            let problem = format!("revision {} has no `requestState`", self.revision);
            return Err(ErrorData::invalid_params(problem, None).into());
        }
        let cannot_run =
            |error: Error| Stop::Failure(error.context(format!("`{}` cannot run", entry.name)));
        let admitted = entry.clearance.admit(origin.caller(), &engine.hub.implications);
        admitted.map_err(|challenge| cannot_run(Error::challenged(challenge)))?;
        let bytes = engine.hold(&input, &origin.sender.owner)?;
        if entry.is_silent && input.state.is_none() {
            return Ok(Begun::Silent(self.bind(input.arguments)?, origin.caller().cloned(), bytes));
        }
        origin
            .negotiation()
            .require(handler.required_needs())
            .map_err(|refusal| cannot_run(Error::refused(refusal)))?;
        let binding = self.binding(&input.arguments, origin);
        let (volunteered, transcript) = match input.state.as_deref() {
            Some(sealed) if handler.replay => {
                (Answers::new(), Some(engine.replayer.recall(sealed, input.answers, binding)?))
            }
            Some(handle) => {
                let run = engine.suspended.resume(handle, input.answers, origin, binding)?;
                return Ok(Begun::Driven(run, binding));
            }
            None if is_live => (Answers::new(), None),
            None => (input.answers, handler.replay.then(Transcript::new)),
        };
        let slots = self.bind(input.arguments)?;
        let becomes_task = input.state.is_none()
            && handler.uses(Capability::Tasks)
            && !handler.tool.manual_task
            && origin.negotiation().granted().contains(Capability::Tasks);
        let task =
            becomes_task.then(|| self.new_task(origin)).transpose().map_err(Stop::Failure)?;

        let call = engine.new_call(entry, origin.clone());
        call.mailbox().volunteered = volunteered;
        call.mailbox().transcript = transcript;
        let run = engine.start(
            entry,
            self.purpose,
            call,
            slots,
            (Some(engine.shutdown.work.token()), bytes),
        );
        Ok(match task {
            Some(task) => Begun::Task(run, task),
            None => Begun::Driven(run, binding),
        })
    }

    fn go_on(self, begun: Begun, exchange: Exchange, in_flight: Share) -> Served {
        match begun {
            Begun::Silent(slots, caller, bytes) => Served::ByHandler(
                self.entry.blocking(self.purpose),
                Box::pin(async move {
                    let body =
                        self.engine.body(&self.entry, self.purpose, (None, caller.as_ref()), slots);
                    let outcome = catching(body).await;
                    drop((in_flight, bytes));
                    self.conclude(outcome.flatten())
                }),
            ),
            Begun::Task(run, task) => Served::Now(self.start_task(run, task)),
            Begun::Driven(run, binding) => {
                let call = run.call.clone();
                call.mailbox().in_flight = Some(in_flight);
                Served::later(async move {
                    let result = self.finish_round(run, &exchange, binding).await;
                    call.mailbox().in_flight = None;
                    result
                })
            }
        }
    }

    async fn finish_round(
        self,
        mut run: Run,
        exchange: &Exchange,
        binding: Binding,
    ) -> Result<JsonObject, ErrorData> {
        let engine = &self.engine;
        loop {
            let round = if self.is_live() {
                Box::pin(live::drive(run, exchange, &engine.room, binding)).await
            } else if self.entry.handler.replay {
                engine.replayer.drive(run, exchange, engine.limits(), binding).await?
            } else {
                engine.suspended.drive(run, exchange, binding).await
            };
            let started;
            (run, started) = match round {
                Round::Ended(outcome) => return self.conclude(outcome),
                Round::Asks(asks) => return Ok(engine.input_required(&asks)),
                Round::StartsTask(run, started) => (run, started),
            };
            match self.new_task(&exchange.origin) {
                Ok(task) => {
                    drop(started.send(Ok(())));
                    return Ok(self.start_task(run, task));
                }
                Err(error) => drop(started.send(Err(error))),
            }
        }
    }

    /// The check of a subscription has no later rounds.
    fn is_live(&self) -> bool {
        self.revision.has_handshake() || self.purpose == Purpose::Subscription
    }

    fn new_task(&self, origin: &Origin) -> Result<NewTask, Error> {
        self.engine.tasks.create(&origin.sender.owner).map_err(|it| Error::msg(it.message))
    }

    fn start_task(self, run: Run, task: NewTask) -> JsonObject {
        let engine = self.engine.clone();
        engine.task_created(engine.tasks.start(task, run, Box::new(move |it| self.conclude(it))))
    }

    fn binding(&self, arguments: &Arguments, origin: &Origin) -> Binding {
        let (server, handler) = (self.engine.server.manifest.name, self.entry.handler);
        if self.is_live() || handler.driver() == Driver::None {
            return Binding::unbound(arguments);
        }
        let address = [server, handler.kind.as_str(), &self.entry.name, handler.resource.uri.text];
        Binding::new(&address, arguments, &origin.sender.owner)
    }

    fn bind(&self, arguments: Arguments) -> Result<Vec<Slot>, Stop> {
        self.entry.inputs.bind(arguments).map_err(|problems| {
            let problem = format!("invalid arguments for `{}`: {problems}", self.entry.name);
            Stop::Failure(Error::invalid_arguments(problem))
        })
    }

    fn conclude(&self, outcome: Outcome) -> Result<JsonObject, ErrorData> {
        let Self { engine, entry, revision, uri, .. } = self;
        let outcome = outcome.ok_or_else(|| entry.panicked())?;
        match entry.handler.kind {
            Kind::Prompt => engine.prompt_result(entry, outcome, *revision),
            Kind::Resource => engine.resource_result(entry, outcome, uri, *revision),
            Kind::Tool | Kind::Background => engine.tool_result(entry, outcome, *revision),
        }
    }
}
