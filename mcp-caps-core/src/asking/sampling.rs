//! Asking the client's model.

use futures::future::BoxFuture;
use rmcp::model::{ContentBlock, ResourceContents};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Ask, ModelTool,
    ask::{Asker, Request, malformed},
    model_tool,
};
use crate::{
    handler::{
        Content, Error, ErrorKind, Message, Negotiated, Result, Sampling, SamplingContext,
        SamplingTools,
    },
    schema::{Shape, hide_optional_nulls, typed},
    vocabulary::{Capabilities, Capability, Revision},
};

impl<State> Sampling<State> {
    /// Asks the client's model to answer `prompt`, in at most 1,024 tokens unless you set more.
    pub fn complete(&self, prompt: impl Into<String>) -> Ask<'_, Completion<'_>, String>
    where
        State: Negotiated<Sampling>,
    {
        self.chat([Message::user(prompt.into())])
    }

    /// Asks the client's model to continue a conversation.
    pub fn chat(
        &self,
        messages: impl IntoIterator<Item = Message>,
    ) -> Ask<'_, Completion<'_>, String>
    where
        State: Negotiated<Sampling>,
    {
        let completion = Completion {
            messages: messages.into_iter().collect(),
            options: json!({ "maxTokens": 1024 }),
            needs: Capabilities::of(&[Capability::Sampling]),
            tools: Vec::new(),
            tool_rounds: 8,
        };
        Ask::new(&self.call, completion, Completion::into_text)
    }
}

/// The model's whole answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Sampled {
    /// Its text, images and audio.
    pub content: Vec<Content>,
    /// The model that the client chose.
    pub model: String,
    /// Why it stopped, such as `endTurn` or `maxTokens`.
    pub stop_reason: Option<String>,
}

/// Whose context the client is asked to add to a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Include {
    /// This server's.
    ThisServer,
    /// That of every server which the client has connected.
    AllServers,
}

/// The question of [`Sampling::complete`] and [`Sampling::chat`].
pub struct Completion<'call> {
    messages: Vec<Message>,
    options: Value,
    needs: Capabilities,
    tools: Vec<ModelTool<'call>>,
    tool_rounds: u32,
}

impl<'call, R> Ask<'call, Completion<'call>, R> {
    /// Adds a message.
    pub fn message(self, message: Message) -> Self {
        self.edit(|it| it.messages.push(message))
    }

    /// Adds an image from the user.
    pub fn image(self, bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        self.message(Message::user(Content::image(bytes, mime)))
    }

    /// Adds audio from the user. On 2024-11-05 the question then fails before it is sent.
    pub fn audio(self, bytes: impl AsRef<[u8]>, mime: impl Into<String>) -> Self {
        self.message(Message::user(Content::audio(bytes, mime)))
    }

    /// Sets the system prompt.
    pub fn system(self, prompt: impl Into<String>) -> Self {
        self.edit(|it| it.options["systemPrompt"] = prompt.into().into())
    }

    /// Sets the most tokens that the answer may have.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.edit(|it| it.options["maxTokens"] = tokens.into())
    }

    /// Sets the temperature.
    pub fn temperature(self, temperature: f64) -> Self {
        self.edit(|it| it.options["temperature"] = finite(temperature).into())
    }

    /// Adds a sequence at which the model stops.
    pub fn stop_at(self, sequence: impl Into<String>) -> Self {
        self.edit(|it| push(&mut it.options["stopSequences"], sequence.into().into()))
    }

    /// Adds a hint at a model's name. Earlier hints are preferred.
    pub fn prefer_model(self, name: impl Into<String>) -> Self {
        self.edit(|it| {
            push(&mut it.options["modelPreferences"]["hints"], json!({ "name": name.into() }))
        })
    }

    /// Says how much low cost matters, from 0 to 1.
    pub fn cost_priority(self, priority: f64) -> Self {
        self.priority("costPriority", priority)
    }

    /// Says how much speed matters, from 0 to 1.
    pub fn speed_priority(self, priority: f64) -> Self {
        self.priority("speedPriority", priority)
    }

    /// Says how much intelligence matters, from 0 to 1.
    pub fn intelligence_priority(self, priority: f64) -> Self {
        self.priority("intelligencePriority", priority)
    }

    /// Asks the client to add its context to the prompt.
    pub fn include_context<State>(self, _proof: &SamplingContext<State>, whose: Include) -> Self
    where
        State: Negotiated<SamplingContext>,
    {
        self.edit(|it| {
            it.needs = it.needs.with(Capability::SamplingContext);
            it.options["includeContext"] = match whose {
                Include::ThisServer => "thisServer".into(),
                Include::AllServers => "allServers".into(),
            };
        })
    }

    /// Offers the model a tool. Its calls are run and answered until the model gives its answer.
    pub fn tool<State>(self, _proof: &SamplingTools<State>, tool: ModelTool<'call>) -> Self
    where
        State: Negotiated<SamplingTools>,
    {
        self.edit(|it| {
            it.needs = it.needs.with(Capability::SamplingTools);
            it.tools.push(tool);
        })
    }

    /// Makes the model use one of the offered tools before it may answer.
    pub fn require_tool<State>(self, _proof: &SamplingTools<State>) -> Self
    where
        State: Negotiated<SamplingTools>,
    {
        self.edit(|it| it.options["toolChoice"] = json!({ "mode": "required" }))
    }

    /// Adds an entry to the `metadata` that the client passes to its model's provider.
    pub fn metadata(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.edit(|it| it.options["metadata"][key.into()] = value.into())
    }

    /// Sets how often the model may use tools before it must answer. The default is 8.
    pub fn max_tool_rounds(self, rounds: u32) -> Self {
        self.edit(|it| it.tool_rounds = rounds)
    }

    /// Shows the model the schema of `T`, and reads its answer as one.
    pub fn json<T: DeserializeOwned + JsonSchema>(self) -> Ask<'call, Completion<'call>, T> {
        self.read_by(Completion::into_json)
    }

    /// Gives the whole answer: its content, the model and why it stopped.
    pub fn detailed(self) -> Ask<'call, Completion<'call>, Sampled> {
        self.read_by(|completion, asker| Box::pin(completion.hold(asker)))
    }

    fn priority(self, key: &str, priority: f64) -> Self {
        self.edit(|it| {
            it.options["modelPreferences"][key] = finite(priority).clamp(0.0, 1.0).into()
        })
    }
}

fn finite(number: f64) -> f64 {
    if number.is_finite() { number } else { 0.0 }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = vec![item].into(),
    }
}

impl<'call> Completion<'call> {
    fn into_text(self, asker: Asker<'call>) -> BoxFuture<'call, Result<String>> {
        Box::pin(async move { text_of(&self.hold(asker).await?) })
    }

    fn into_json<T: DeserializeOwned + JsonSchema>(
        mut self,
        asker: Asker<'call>,
    ) -> BoxFuture<'call, Result<T>> {
        let schema = model_tool::input_schema::<T>();
        Box::pin(async move {
            let shape = Shape::compile(&schema)?;
            let system = &mut self.options["systemPrompt"];
            let own = system.as_str().map(|it| format!("{it}\n\n")).unwrap_or_default();
            let schema = Value::from(hide_optional_nulls(schema));
            *system =
                format!("{own}Answer with JSON alone, fitting this JSON Schema: {schema}").into();
            let mut json = json_in(&text_of(&self.hold(asker).await?)?)?;
            shape.mend(&mut json).map_err(malformed)?;
            typed(&json).map_err(malformed)
        })
    }
}

fn text_of(answer: &Sampled) -> Result<String> {
    let texts: Vec<&str> = answer.content.iter().filter_map(Content::as_text).collect();
    if texts.is_empty() { Err(malformed("it has no text")) } else { Ok(texts.concat()) }
}

/// Models often put their JSON in a code fence, or between sentences.
fn json_in(text: &str) -> Result<Value> {
    let fenced = text.split("```").nth(1).map(|it| it.trim_start_matches(char::is_alphabetic));
    let bracketed = text
        .find(['{', '['])
        .zip(text.rfind(['}', ']']))
        .and_then(|(start, end)| text.get(start..=end));
    let mut candidates = [Some(text), fenced, bracketed].into_iter().flatten();
    candidates
        .find_map(|it| serde_json::from_str(it).ok())
        .ok_or_else(|| malformed("it is not JSON"))
}

impl<'call> Completion<'call> {
    async fn hold(self, asker: Asker<'call>) -> Result<Sampled> {
        let Self { messages, options: mut params, needs, tools, tool_rounds } = self;
        let turns = messages.into_iter().map(|it| turn(it, asker.revision()));
        params["messages"] = turns.collect::<Result<_>>()?;
        if !tools.is_empty() {
            params["tools"] = tools.iter().map(ModelTool::listing).collect::<Result<_>>()?;
        }
        let must_use_one = params.get("toolChoice").is_some();
        if must_use_one && (tools.is_empty() || tool_rounds == 0) {
            return Err(Error::msg("the model must use a tool, but is offered none"));
        }
        for round in 0..=tool_rounds {
            if must_use_one && round > 0 {
                params["toolChoice"] = json!({ "mode": "auto" });
            }
            if round == tool_rounds && !tools.is_empty() {
                params["toolChoice"] = json!({ "mode": "none" });
            }
            let sent = if tools.is_empty() { params.take() } else { params.clone() };
            let request = Request {
                needs,
                method: "sampling/createMessage",
                params: sent,
                may_be_volunteered: true,
            };
            let (answer, blocks) = asker.ask(request, |it| read(it, !tools.is_empty())).await?;
            if blocks.iter().all(|it| it["type"] != "tool_use") {
                return Ok(answer);
            }
            let mut results = Vec::new();
            for usage in blocks.iter().filter(|it| it["type"] == "tool_use" && round < tool_rounds)
            {
                results.push(model_tool::answer(&tools, usage, asker.revision()).await?);
            }
            push(&mut params["messages"], json!({ "role": "assistant", "content": blocks }));
            push(&mut params["messages"], json!({ "role": "user", "content": results }));
        }
        Err(Error::new(
            ErrorKind::Failed,
            format!("the model still used tools after {tool_rounds} rounds"),
        ))
    }
}

fn turn(message: Message, revision: Revision) -> Result<Value> {
    let content = match message.content.0 {
        ContentBlock::Audio(_) if !revision.has_audio() => {
            return Err(Error::new(
                ErrorKind::NotNegotiated,
                format!("revision {revision} cannot carry audio to a model"),
            ));
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => ContentBlock::text(text),
            _ => {
                return Err(Error::msg(
                    "a model cannot be sent a binary resource: send an image or audio",
                ));
            }
        },
        link @ ContentBlock::ResourceLink(_) => Content(link).on(Revision::V2024_11_05),
        block => block,
    };
    Ok(json!({ "role": message.speaker.role(), "content": content }))
}

fn is_whole_tool_use(block: &Value) -> bool {
    block["id"].is_string() && block["name"].is_string() && block["input"].is_object()
}

/// The answer, and its blocks as they came, for the next turn of the tool loop.
fn read(mut answer: Value, has_tools: bool) -> Result<(Sampled, Vec<Value>)> {
    let blocks = match answer.get_mut("content").map(Value::take) {
        Some(Value::Array(blocks)) => blocks,
        Some(block @ Value::Object(_)) => vec![block],
        _ => return Err(malformed("it has no `content`")),
    };
    let mut content = Vec::new();
    for block in &blocks {
        match block["type"].as_str() {
            Some("tool_use") if has_tools && is_whole_tool_use(block) => {}
            Some("text" | "image" | "audio") => {
                content.push(Content(serde::Deserialize::deserialize(block).map_err(malformed)?))
            }
            _ => {
                return Err(malformed(
                    "its content is not text, an image, audio or the use of an offered tool",
                ));
            }
        }
    }
    let model = answer["model"].as_str().unwrap_or_default().to_owned();
    Ok((
        Sampled { content, model, stop_reason: answer["stopReason"].as_str().map(Into::into) },
        blocks,
    ))
}
