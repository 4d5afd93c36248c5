//! One request to one handler: the gate, the arguments, and the choice of driver.

use std::sync::Arc;

use tracing::Instrument;

use super::{
    Engine,
    entry::Entry,
    jobs::{Held, Purpose},
    request::Served,
    stages::Stages,
};
use crate::{
    asking::drivers::{Binding, Exchange, Round, Run, live},
    handler::{Answers, Call, CallKind, CallState, Caller, Error, Origin, Returned, Transcript},
    manifest::{Driver, Kind, Slot},
    quota::Share,
    scheduler::catching,
    schema::{Arguments, bytes_of},
    tasks::NewTask,
    telemetry::{Arrival, Observation, Subject},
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
    pub(crate) arrival: Arrival,
}

/// A handler, and how its outcome is to be put.
struct Invocation {
    engine: Arc<Engine>,
    entry: Arc<Entry>,
    revision: Revision,
    uri: String,
    purpose: Purpose,
    observation: Observation,
    /// The arguments as they came, if another replica may have to run it again.
    #[cfg(feature = "redis")]
    restart_arguments: Option<crate::schema::Object>,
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
        let (purpose, arrival) = (input.purpose, std::mem::take(&mut input.arrival));
        let mut invocation = Invocation {
            engine: self.clone(),
            entry: entry.clone(),
            revision,
            uri,
            purpose,
            observation: Observation::default(),
            #[cfg(feature = "redis")]
            restart_arguments: None,
        };
        invocation.observation = match purpose {
            // A retry goes on in the span of the handler that waits for it.
            Purpose::Result if input.state.is_none() || entry.handler.replay => {
                let uri = Some(&*invocation.uri).filter(|it| !it.is_empty());
                Observation::begin(arrival, entry.subject(invocation.kind(), uri, &exchange.origin))
            }
            _ => Observation::within_current(),
        };
        if entry.handler.kind != Kind::Resource {
            entry.inputs.drop_additions(&mut input.arguments, &self.server.ignored_arguments);
        }
        #[cfg(feature = "redis")]
        if entry.handler.replay && self.stores_tasks_of(entry) {
            invocation.restart_arguments =
                Some(input.arguments.iter().map(|it| (it.0.clone(), it.1.clone())).collect());
        }
        match invocation.begin(input, &exchange.origin) {
            Ok(begun) => Ok(invocation.go_on(begun, exchange, in_flight)),
            Err(Stop::Failure(error)) => invocation.conclude(Some(Err(error))).map(Served::Now),
            Err(Stop::Protocol(error)) => invocation.ended(Err(error)),
        }
    }

    /// Runs a task's handler again, as far as its layers and its gate let it.
    #[cfg(feature = "redis")]
    pub(super) fn resume(
        self: &Arc<Self>,
        entry: Arc<Entry>,
        origin: Origin,
        arguments: Arguments,
        (volunteered, transcript): (Answers, Transcript),
        orphan: crate::tasks::Orphan,
    ) {
        let observation =
            Observation::begin(Arrival::default(), entry.subject(CallKind::Tool, None, &origin));
        let held = (
            Some(self.shutdown.work.token()),
            Some(self.held.owe(&origin.sender.owner, arguments.bytes())),
        );
        let (revision, call) =
            (origin.revision(), self.new_call(&entry, origin, observation.clone()));
        call.mailbox().volunteered = volunteered;
        call.mailbox().transcript = Some(transcript);
        call.mailbox().is_task = true;
        let invocation = Invocation {
            engine: self.clone(),
            entry,
            revision,
            uri: String::new(),
            purpose: Purpose::Result,
            observation,
            restart_arguments: None,
        };
        let task = orphan.resume(&call);
        let run = invocation.start_wrapped(call, arguments, false, held);
        invocation.start_task(run, task);
    }

    /// Such a task's id is given out only once it is stored, which its handler waits for.
    pub(super) fn stores_tasks_of(&self, entry: &Entry) -> bool {
        self.is_replica() && entry.handler.uses(Capability::Tasks)
    }

    /// What a request needs before its handler may run.
    pub(super) fn gate(&self, entry: &Entry, origin: &Origin) -> Result<(), Error> {
        let admitted = entry
            .clearance
            .admit(origin.caller(), &self.hub.implications)
            .map_err(Error::challenged);
        let negotiated =
            || origin.negotiation().require(entry.handler.required_needs()).map_err(Error::refused);
        admitted
            .and_then(|()| if entry.is_silent { Ok(()) } else { negotiated() })
            .map_err(|error| error.context(format!("`{}` cannot run", entry.name)))
    }

    /// A small call is bounded by the limit on calls. It is counted only when room is short.
    pub(super) fn hold(&self, input: &Input, origin: &Origin) -> Result<Option<Share>, ErrorData> {
        const SMALL_BYTES: usize = 4096;
        let state = input.state.as_ref().map_or(0, String::len);
        let bytes = input.arguments.bytes()
            + bytes_of(input.answers.iter())
            + state
            + origin.meta.as_ref().map_or(0, |it| bytes_of(it.iter()));
        (bytes > SMALL_BYTES || self.held.is_tight())
            .then(|| self.held.take(&origin.sender.owner, bytes))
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
    fn begin(&mut self, input: Input, origin: &Origin) -> Result<Begun, Stop> {
        let (Self { engine, entry, .. }, handler) = (&*self, self.entry.handler);
        let is_live = self.is_live();
        if is_live && input.state.is_some() {
            let problem = format!("revision {} has no `requestState`", self.revision);
            return Err(ErrorData::invalid_params(problem, None).into());
        }
        let is_resumed = input.state.is_some() && !handler.replay;
        let is_wrapped = engine.wraps_calls() || entry.has_stages || engine.stores_tasks_of(entry);
        // Layers stand outside the gate, but a retry finds them waiting.
        if !is_wrapped || is_resumed {
            engine.gate(entry, origin).map_err(Stop::Failure)?;
        }
        let bytes = engine.hold(&input, origin)?;
        if entry.is_silent && !is_wrapped && input.state.is_none() {
            return Ok(Begun::Silent(self.bind(input.arguments)?, origin.caller().cloned(), bytes));
        }
        let binding = self.binding(&input.arguments, origin);
        let (volunteered, transcript) = match input.state.as_deref() {
            Some(sealed) if handler.replay => {
                (Answers::new(), Some(engine.replayer.recall(sealed, input.answers, binding)?))
            }
            Some(handle) => {
                let run = engine.suspended.resume(handle, input.answers, origin, binding)?;
                self.observation = run.call.observation.clone();
                return Ok(Begun::Driven(run, binding));
            }
            None if is_live => (Answers::new(), None),
            None => (input.answers, handler.replay.then(Transcript::new)),
        };
        let becomes_task = handler.uses(Capability::Tasks)
            && !handler.tool.manual_task
            && origin.negotiation().granted().contains(Capability::Tasks);
        let call = engine.new_call(entry, origin.clone(), self.observation.clone());
        call.mailbox().volunteered = volunteered;
        call.mailbox().transcript = transcript;
        let held = (Some(engine.shutdown.work.token()), bytes);
        if is_wrapped {
            return Ok(Begun::Driven(
                self.start_wrapped(call, input.arguments, becomes_task, held),
                binding,
            ));
        }
        let slots = self.bind(input.arguments)?;
        let task =
            becomes_task.then(|| self.local_task(origin)).transpose().map_err(Stop::Failure)?;
        let run = engine.start(entry, self.purpose, call, slots, held);
        Ok(match task {
            Some(task) => Begun::Task(run, task),
            None => Begun::Driven(run, binding),
        })
    }

    /// The arguments are mended first, so that a layer judges what the handler would get.
    fn start_wrapped(
        &self,
        state: Arc<CallState>,
        mut arguments: Arguments,
        becomes_task: bool,
        held: Held,
    ) -> Run {
        let (engine, entry) = (self.engine.clone(), self.entry.clone());
        let mut call = Call::new(self.kind(), &entry.name, Some(entry.handler), state);
        call.hints = Some(entry.hints());
        let problems = entry.inputs.mend(&mut arguments).err();
        (call.arguments, call.uri) =
            (arguments.into(), Some(self.uri.clone()).filter(|it| !it.is_empty()));
        let stages = Stages { engine, entry, purpose: self.purpose, problems, becomes_task, held };
        let layers = (Some(self.engine.shutdown.work.token()), None);
        self.engine.start_wrapped(call, layers, Box::new(|call| Box::pin(stages.run(call))))
    }

    fn kind(&self) -> CallKind {
        match self.entry.handler.kind {
            _ if self.purpose == Purpose::Subscription => CallKind::Subscription,
            Kind::Prompt => CallKind::Prompt,
            Kind::Resource => CallKind::Resource,
            Kind::Method => CallKind::Method,
            Kind::Notification => CallKind::Notification,
            Kind::Tool | Kind::Background => CallKind::Tool,
        }
    }

    fn go_on(self, begun: Begun, exchange: Exchange, in_flight: Share) -> Served {
        match begun {
            Begun::Silent(slots, caller, bytes) => Served::ByHandler(
                self.entry.blocking(self.purpose),
                Box::pin(async move {
                    let body =
                        self.engine.body(&self.entry, self.purpose, (None, caller.as_ref()), slots);
                    let outcome = catching(body.instrument(self.observation.span())).await;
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
        mut self,
        mut run: Run,
        exchange: &Exchange,
        binding: Binding,
    ) -> Result<JsonObject, ErrorData> {
        let engine = &self.engine.clone();
        loop {
            let round = if self.is_live() {
                Box::pin(live::drive(run, exchange, &engine.room, binding)).await
            } else if self.entry.handler.replay {
                match engine.replayer.drive(run, exchange, engine.limits(), binding).await {
                    Ok(Round::Asks(asks)) => return self.ended(Ok(engine.input_required(&asks))),
                    Ok(round) => round,
                    Err(error) => return self.ended(Err(error)),
                }
            } else {
                engine.suspended.drive(run, exchange, binding).await
            };
            let started;
            (run, started) = match round {
                Round::Ended(outcome) => return self.conclude(outcome),
                Round::Asks(asks) => return Ok(engine.input_required(&asks)),
                Round::StartsTask(run, started) => (run, started),
            };
            match self.new_task(&exchange.origin, &run.call).await {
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

    #[cfg_attr(
        not(feature = "redis"),
        expect(unused_variables, reason = "only a stored task has more")
    )]
    async fn new_task(&mut self, origin: &Origin, call: &Arc<CallState>) -> Result<NewTask, Error> {
        #[cfg(feature = "redis")]
        if let Some(tasks) = &self.engine.shared_tasks {
            let restart = self
                .restart_arguments
                .clone()
                .map(|it| crate::tasks::Restart::of(&self.entry.name, it, origin));
            let task = Box::pin(tasks.create(&origin.sender.owner, call, restart)).await;
            return task
                .inspect(|_| self.restart_arguments = None)
                .map_err(|it| Error::msg(it.message));
        }
        self.local_task(origin)
    }

    fn local_task(&self, origin: &Origin) -> Result<NewTask, Error> {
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

    fn bind(&self, mut arguments: Arguments) -> Result<Vec<Slot>, Stop> {
        let inputs = &self.entry.inputs;
        let slots = inputs.mend(&mut arguments).and_then(|()| inputs.typed(arguments));
        slots.map_err(|problems| Stop::Failure(self.entry.wrong_arguments(&problems)))
    }

    fn conclude(&self, returned: Returned) -> Result<JsonObject, ErrorData> {
        let Self { engine, entry, revision, uri, observation, .. } = self;
        let _context = observation.span().entered();
        let outcome = returned.unwrap_or_else(|| Err(Error::panicked(&entry.name)));
        self.ended(match entry.handler.kind {
            Kind::Prompt => engine.prompt_result(entry, outcome, *revision),
            Kind::Method | Kind::Notification => engine.method_result(entry, outcome, *revision),
            Kind::Resource => engine.resource_result(entry, outcome, uri, *revision),
            Kind::Tool | Kind::Background => engine.tool_result(
                (entry.reporter(), entry.outputs.as_ref()),
                outcome,
                *revision,
                observation,
            ),
        })
    }

    fn ended<T>(&self, result: Result<T, ErrorData>) -> Result<T, ErrorData> {
        self.observation.end(&result);
        result
    }
}

impl Entry {
    pub(super) fn subject<'a>(
        &'a self,
        kind: CallKind,
        uri: Option<&'a str>,
        origin: &Origin,
    ) -> Subject<'a> {
        let named = |kind| (self.handler.kind == kind).then_some(&*self.name);
        origin.subject(
            if self.handler.kind.takes_prefix() { kind.method() } else { self.handler.name },
            named(Kind::Tool),
            named(Kind::Prompt),
            uri,
        )
    }
}
