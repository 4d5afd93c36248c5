//! One request to one handler: the gate, the arguments, and the choice of driver.

use std::{future::ready, sync::Arc};

use futures::{FutureExt, future::Either};
use rmcp::{
    ErrorData,
    model::{
        CallToolResponse, CreateTaskResult, GetPromptResponse, InputRequiredResult,
        ReadResourceResponse, Task,
    },
};
use serde_json::Value;

use super::{catalog::Entry, engine::Engine, results::resource_not_found};
use crate::{
    asking::{Binding, Conclude, Exchange, Outcome, Round, Run, live, released, with_steps},
    handler::{Answers, Call, Error, ErrorKind, Produced, Transcript, param::Params},
    manifest::{Driver, Kind, Slot, escapes_its_folder},
    schema::{Arguments, Object, did_you_mean, excerpt, types_of},
    vocabulary::{Capability, Revision},
};

/// What a request brings for its handler.
#[derive(Clone, Default)]
pub(super) struct Input {
    arguments: Arguments,
    answers: Answers,
    state: Option<String>,
}

impl Input {
    pub(super) fn new(
        arguments: Option<impl Into<Arguments>>,
        answers: Option<Answers>,
        state: Option<String>,
    ) -> Self {
        Self {
            arguments: arguments.map(Into::into).unwrap_or_default(),
            answers: answers.unwrap_or_default(),
            state,
        }
    }
}

enum Step {
    Ended(Outcome),
    Asks(Box<InputRequiredResult>),
    Task(Box<Task>),
}

fn failed(error: Error) -> Result<Step, ErrorData> {
    Ok(Step::Ended(Some(Err(error))))
}

impl Engine {
    /// A finished result may lack the server's identity: see [`sign`](Self::sign).
    ///
    /// Not an `async fn`, whose future would hold its parameters: rmcp copies it several times.
    pub(super) fn call_tool<'a>(
        self: &'a Arc<Self>,
        name: &str,
        input: Input,
        exchange: Exchange,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + use<'a> {
        let entry = match self.find(Kind::Tool, name) {
            Ok(entry) => entry,
            Err(error) => return Either::Right(ready(error).map(Err).boxed()),
        };
        let revision = exchange.origin.revision();
        Either::Left(self.invoke(entry, input, exchange).map(move |step| {
            Ok(match step? {
                Step::Ended(outcome) => self.tool_result(entry, outcome, revision)?.into(),
                Step::Asks(asks) => (*asks).into(),
                Step::Task(task) => {
                    let mut created = CreateTaskResult::new(*task);
                    created.meta = Some(self.identity.clone());
                    created.into()
                }
            })
        }))
    }

    pub(super) async fn call_tool_and_sign(
        self: &Arc<Self>,
        name: &str,
        input: Input,
        exchange: Exchange,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match self.call_tool(name, input, exchange).await? {
            CallToolResponse::Complete(result) => self.sign(result).into(),
            response => response,
        })
    }

    pub(super) async fn get_prompt(
        self: &Arc<Self>,
        name: String,
        mut input: Input,
        exchange: Exchange,
    ) -> Result<GetPromptResponse, ErrorData> {
        let entry = self.find(Kind::Prompt, &name)?;
        drop_unfilled(entry, &mut input.arguments);
        let revision = exchange.origin.revision();
        Ok(match self.invoke(entry, input, exchange).await? {
            Step::Ended(outcome) => self.prompt_result(entry, outcome, revision)?.into(),
            Step::Asks(asks) => (*asks).into(),
            Step::Task(_) => unreachable!("the catalog lets only tools take `Tasks`"),
        })
    }

    pub(super) async fn read_resource(
        self: &Arc<Self>,
        uri: String,
        input: Input,
        exchange: Exchange,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let (uri, revision) = (&uri, exchange.origin.revision());
        self.require_kind(Kind::Resource)?;
        let served = self.catalog.serving(uri).filter(|it| self.hub.is_enabled(it.0.index));
        let (entry, variables) =
            served.ok_or_else(|| resource_not_found("Resource not found".into(), uri, revision))?;
        let variables = variables.and_then(|it| confined(entry, it)).map_err(|problem| {
            ErrorData::invalid_params(
                format!("the URI of `{}` is not allowed: {problem}", entry.name),
                None,
            )
        })?;
        let input = Input { arguments: variables.into(), ..input };
        Ok(match self.invoke(entry, input, exchange).await? {
            Step::Ended(outcome) => self.resource_result(entry, outcome, uri, revision)?.into(),
            Step::Asks(asks) => (*asks).into(),
            Step::Task(_) => unreachable!("the catalog lets only tools take `Tasks`"),
        })
    }

    pub(super) fn is_readable(&self, uri: &str) -> bool {
        self.catalog
            .serving(uri)
            .is_some_and(|(entry, variables)| variables.and_then(|it| confined(entry, it)).is_ok())
    }

    pub(super) fn find(&self, kind: Kind, name: &str) -> Result<&Arc<Entry>, ErrorData> {
        let is_enabled = |entry: &&Arc<Entry>| self.hub.is_enabled(entry.index);
        if let Some(entry) = self.catalog.named(kind, name).filter(is_enabled) {
            return Ok(entry);
        }
        self.require_kind(kind)?;
        let known = self.catalog.of_kind(kind).filter(is_enabled);
        let hint = did_you_mean(name, known.map(|it| it.handler.uri().unwrap_or(&it.name)));
        Err(ErrorData::invalid_params(format!("unknown {kind} `{}`{hint}", excerpt(name)), None))
    }

    fn invoke<'a>(
        self: &'a Arc<Self>,
        entry: &'a Arc<Entry>,
        input: Input,
        exchange: Exchange,
    ) -> impl Future<Output = Result<Step, ErrorData>> {
        let at_once = |step| Either::Right(ready(step).boxed());
        let in_flight = match self.calls.enter() {
            Ok(in_flight) => in_flight,
            Err(error) => return at_once(Err(error)),
        };
        if !entry.takes_only_arguments || input.state.is_some() {
            return Either::Right(Box::pin(async move {
                self.drive(entry, input, &exchange).inspect(|_| drop(in_flight)).await
            }));
        }
        let body = match bind(entry, input.arguments) {
            Ok(slots) => self.body(entry, None, slots),
            Err(error) => return at_once(failed(error)),
        };
        // The work watches for cancellation itself, which costs nothing unless it has to wait.
        let work = exchange.cancellation.run_until_cancelled_owned(body);
        Either::Left(self.place(entry, work).map(|outcome| {
            drop(in_flight);
            match outcome {
                Some(None) => cancelled(),
                outcome => Ok(Step::Ended(outcome.flatten())),
            }
        }))
    }

    async fn drive(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        input: Input,
        exchange: &Exchange,
    ) -> Result<Step, ErrorData> {
        let (handler, origin) = (entry.handler, &exchange.origin);
        if let Err(refusal) = origin.negotiation().require(handler.required_needs()) {
            return failed(
                Error::refused(refusal).context(format_args!("`{}` cannot run", entry.name)),
            );
        }
        let is_live = origin.revision().has_handshake();
        let binding = match is_live || handler.driver() == Driver::None {
            true => Binding::unbound(&input.arguments),
            false => {
                let address = [
                    self.server.manifest.name,
                    handler.kind.as_str(),
                    &entry.name,
                    handler.resource.uri.text,
                ];
                Binding::new(&address, &input.arguments, origin.owner.as_ref())
            }
        };
        let begun = match input.state.as_deref() {
            Some(_) if is_live => {
                return Err(ErrorData::invalid_params(
                    format!("revision {} has no `requestState`", origin.revision()),
                    None,
                ));
            }
            Some(sealed) if handler.replay => {
                let transcript = self.replayer.recall(sealed, input.answers, binding)?;
                self.begin(entry, input.arguments, exchange, Answers::new(), Some(transcript))
            }
            Some(handle) => {
                Ok(self.suspended.resume(handle, input.answers, exchange, binding).await?)
            }
            None if is_live => self.begin(entry, input.arguments, exchange, Answers::new(), None),
            None => self.begin(
                entry,
                input.arguments,
                exchange,
                input.answers,
                handler.replay.then(Transcript::new),
            ),
        };
        let run = match begun {
            Ok(run) => run,
            Err(error) => return failed(error),
        };
        if self.becomes_task(entry, exchange) && input.state.is_none() {
            return self
                .tasks
                .start(run, origin, self.conclusion(entry))
                .map_or_else(|it| failed(it.1), |it| Ok(Step::Task(it.into())));
        }
        self.finish_round(entry, run, exchange, binding).await
    }

    async fn finish_round(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        mut run: Run,
        exchange: &Exchange,
        binding: Binding,
    ) -> Result<Step, ErrorData> {
        loop {
            let round = if exchange.origin.revision().has_handshake() {
                live::drive(run, exchange, &self.room, binding).await
            } else if entry.handler.replay {
                self.replayer.drive(run, exchange, &self.room.limits, binding).await?
            } else {
                self.suspended.drive(run, exchange, binding).await?
            };
            let (waiting, started) = match round {
                Round::Ended(outcome) => return Ok(Step::Ended(outcome)),
                Round::Cancelled => return cancelled(),
                Round::StartsTask(run, started) => (run, started),
                Round::Asks(asks) => {
                    let mut result =
                        InputRequiredResult::new(Some(asks.requests), Some(asks.state));
                    result.meta = Some(self.identity.clone());
                    return Ok(Step::Asks(result.into()));
                }
            };
            match self.tasks.start(waiting, &exchange.origin, self.conclusion(entry)) {
                Ok(task) => {
                    drop(started.send(Ok(())));
                    return Ok(Step::Task(task.into()));
                }
                Err((refused, error)) => {
                    drop(started.send(Err(error)));
                    run = refused;
                }
            }
        }
    }

    fn becomes_task(&self, entry: &Entry, exchange: &Exchange) -> bool {
        entry.handler.uses(Capability::Tasks)
            && !entry.handler.tool.manual_task
            && exchange.origin.negotiation().granted().contains(Capability::Tasks)
    }

    fn conclusion(self: &Arc<Self>, entry: &Arc<Entry>) -> Conclude {
        let (engine, entry) = (self.clone(), entry.clone());
        Box::new(move |outcome| {
            engine.tool_result(&entry, outcome, Revision::V2026_07_28).map(|it| engine.sign(it))
        })
    }

    /// The body does not start until the run is polled, so a run that is refused has done nothing.
    fn begin(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        arguments: Arguments,
        exchange: &Exchange,
        volunteered: Answers,
        transcript: Option<Transcript>,
    ) -> Result<Run, Error> {
        let slots = bind(entry, arguments)?;
        let (origin, prefix) = (exchange.origin.clone(), entry.scope.prefix.clone());
        let call = Call::new(origin, self.hub.clone(), prefix, entry.shim.body.is_plain());
        call.mailbox().volunteered = volunteered;
        call.mailbox().transcript = transcript;
        let (engine, entry, lent) = (self.clone(), entry.clone(), call.clone());
        Ok(Run::new(call, Box::pin(async move { engine.start(&entry, lent, slots).await })))
    }

    pub(super) fn start(
        &self,
        entry: &Arc<Entry>,
        call: Arc<Call>,
        slots: Vec<Slot>,
    ) -> impl Future<Output = Outcome> + use<> {
        self.place(entry, self.body(entry, Some(call), slots))
    }

    fn place<W: Future<Output: Send> + Send + 'static>(
        &self,
        entry: &Entry,
        work: W,
    ) -> impl Future<Output = Option<W::Output>> + use<W> {
        self.placement.place(work, entry.shim.body.is_plain(), &self.room.detached)
    }

    fn body(
        &self,
        entry: &Arc<Entry>,
        call: Option<Arc<Call>>,
        mut slots: Vec<Slot>,
    ) -> impl Future<Output = Result<Produced, Error>> + use<> {
        let (state, entry) = (self.server.state.clone(), entry.clone());
        async move {
            let params = Params {
                state: entry.scope.state(&*state),
                call: call.as_ref(),
                slots: slots.iter_mut(),
            };
            let handler = entry.shim.body.start(params);
            match &call {
                None => handler.await,
                Some(call) if entry.handler.replay => {
                    released(call, Box::pin(with_steps(call.clone(), handler))).await
                }
                Some(call) => released(call, handler).await,
            }
        }
    }
}

/// rmcp drops the reply to a cancelled request.
fn cancelled() -> Result<Step, ErrorData> {
    failed(Error::new(ErrorKind::Cancelled, "the call was cancelled"))
}

fn bind(entry: &Entry, arguments: Arguments) -> Result<Vec<Slot>, Error> {
    let bound = entry.inputs.bind(arguments);
    bound.map_err(|problems| {
        Error::invalid_arguments(format!("invalid arguments for `{}`: {problems}", entry.name))
    })
}

/// Hosts send "" for a prompt's argument that was left empty. For text, that is still text.
fn drop_unfilled(entry: &Entry, arguments: &mut Arguments) {
    for (name, schema, is_required) in entry.inputs.arguments() {
        let is_free_text = || types_of(schema) == ["string"] && schema.get("enum").is_none();
        if !is_required && arguments.get(name).is_some_and(|it| it == "") && !is_free_text() {
            arguments.take(name);
        }
    }
}

fn confined(entry: &Entry, variables: Object) -> Result<Object, String> {
    let escapes = |value: &Value| value.as_str().is_some_and(escapes_its_folder);
    match variables.iter().find(|it| !entry.handler.resource.any_path && escapes(it.1)) {
        Some((name, _)) => {
            Err(format!("`{}` is an absolute path, or holds `..` or a NUL", excerpt(name)))
        }
        None => Ok(variables),
    }
}
