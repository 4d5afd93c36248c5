//! The person at the command line, who is asked a call's questions and shown its progress.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal},
};

use serde_json::{Value, json};

use super::values::typed;
use crate::{
    schema::{Object, Shape, members, types_of},
    testing::Attendant,
};

const BAR_WIDTH: usize = 20;

pub(super) struct Terminal {
    /// `None` if there is no terminal to ask on.
    input: Option<BufReader<File>>,
    has_progress_line: bool,
}

/// With each control character as its escape, so that it cannot drive a terminal.
pub(super) fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, it) in text.char_indices() {
        match it.is_control() && !matches!(it, '\n' | '\t') && !text[at..].starts_with("\r\n") {
            true => shown += &format!("\\u{:04x}", u32::from(it)),
            false => shown.push(it),
        }
    }
    shown
}

pub(super) fn shown(value: &Value) -> String {
    harmless(&value.as_str().map_or_else(|| value.to_string(), Into::into))
}

impl Terminal {
    pub(super) fn new(input: File) -> Self {
        let is_attended = input.is_terminal() && io::stderr().is_terminal();
        Self { input: is_attended.then(|| BufReader::new(input)), has_progress_line: false }
    }

    fn say(&mut self, line: &str) {
        self.clear_progress();
        eprintln!("{line}");
    }

    fn clear_progress(&mut self) {
        if std::mem::take(&mut self.has_progress_line) {
            eprint!("\r\x1b[2K");
        }
    }

    fn draw_progress(&mut self, line: &str) {
        if io::stderr().is_terminal() {
            self.clear_progress();
            // A line that wrapped could not be drawn over.
            eprint!(
                "{}",
                line.replace(['\r', '\n', '\t'], " ").chars().take(79).collect::<String>()
            );
            self.has_progress_line = true;
        }
    }

    /// `None` at the end of the input, and with no terminal.
    fn read(&mut self, prompt: &str) -> Option<String> {
        let input = self.input.as_mut()?;
        eprint!("{prompt} ");
        input.lines().next()?.ok()
    }

    fn agrees(&mut self, prompt: &str) -> Option<bool> {
        Some(yes_or_no(&self.read(&format!("{prompt} [y/N]"))?) == Some(true))
    }

    fn elicit(&mut self, params: &Value) -> Option<Value> {
        let (schema, no) = (&params["requestedSchema"], json!({ "action": "decline" }));
        let fields = schema["properties"].as_object().cloned().unwrap_or_default();
        if params["mode"] == "url" {
            self.say(&shown(&params["url"]));
            return Some(if self.agrees("Will you open that page?")? {
                json!({ "action": "accept" })
            } else {
                no
            });
        }
        if fields.len() == 1 && fields.get("confirm").is_some_and(|it| it["type"] == "boolean") {
            return Some(if self.agrees("Confirm?")? {
                json!({ "action": "accept", "content": { "confirm": true } })
            } else {
                no
            });
        }
        let mut content = Object::new();
        for (name, field) in fields {
            let is_required = members(&schema["required"]).contains(&json!(name));
            content.extend(self.fill(&name, &field, is_required)?.map(|it| (name, it)));
        }
        Some(json!({ "action": "accept", "content": content }))
    }

    /// Asks until the value fits. `Some(None)` if it is left out.
    fn fill(&mut self, name: &str, field: &Value, is_required: bool) -> Option<Option<Value>> {
        let (types, default) = (types_of(field), field.get("default"));
        let choosing = if types == ["array"] { &field["items"] } else { field };
        let titled = members(&choosing["oneOf"])
            .iter()
            .chain(members(&choosing["anyOf"]))
            .map(|it| &it["const"]);
        let choices: Vec<_> = members(&choosing["enum"]).iter().chain(titled).map(shown).collect();
        let hints = [
            field.get("description").map(shown),
            Some(if choices.is_empty() {
                types.join(" or ").replace("boolean", "y/n")
            } else {
                choices.join(" | ")
            }),
            (types == ["array"]).then(|| "with commas between".into()),
            default
                .map(|it| format!("default {}", shown(it)))
                .or((!is_required).then(|| "optional".into())),
        ];
        let prompt = format!(
            "{} ({}):",
            shown(field.get("title").unwrap_or(&json!(name))),
            hints.into_iter().flatten().collect::<Vec<_>>().join("; ")
        );
        let alone = json!({ "type": "object", "properties": { name: field } });
        let shape = Shape::compile(alone.as_object()?).ok()?;
        loop {
            let value = match (&*self.read(&prompt)?, &types[..]) {
                ("", _) if default.is_some() || !is_required => return Some(default.cloned()),
                (text, ["boolean"]) => yes_or_no(text).map_or(text.into(), Value::from),
                (text, ["array"]) => {
                    text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()
                }
                (text, _) => typed(text, field),
            };
            let mut content = json!({ name: value });
            match shape.mend(&mut content) {
                Ok(()) if let Some(value) = content.get_mut(name) => {
                    return Some(Some(value.take()));
                }
                Ok(()) => {}
                Err(problems) => self.say(&harmless(&problems.to_string())),
            }
        }
    }

    fn sample(&mut self, params: &Value) -> Option<Value> {
        let texts = members(&params["messages"]).iter().map(|it| &it["content"]["text"]);
        params
            .get("systemPrompt")
            .into_iter()
            .chain(texts)
            .filter(|it| it.is_string())
            .for_each(|it| self.say(&shown(it)));
        let text = self.read("Answer as the model:")?;
        Some(
            json!({ "role": "assistant", "content": { "type": "text", "text": text }, "model": "a person", "stopReason": "endTurn" }),
        )
    }
}

fn yes_or_no(text: &str) -> Option<bool> {
    match &*text.trim().to_lowercase() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

impl Attendant for Terminal {
    fn answer(&mut self, method: &str, params: &Value) -> Option<Value> {
        if method == "roots/list" {
            let here =
                std::env::current_dir().ok().and_then(|it| url::Url::from_file_path(it).ok());
            return Some(
                json!({ "roots": Vec::from_iter(here.map(|it| json!({ "uri": it.as_str() }))) }),
            );
        }
        params.get("message").inspect(|it| self.say(&shown(it)));
        let is_for_model = method == "sampling/createMessage";
        let answer = if is_for_model { self.sample(params) } else { self.elicit(params) };
        answer.or_else(|| {
            self.say(if self.input.is_some() {
                ""
            } else {
                "There is no terminal to ask on, so the question is cancelled."
            });
            (!is_for_model).then(|| json!({ "action": "cancel" }))
        })
    }

    fn notice(&mut self, method: &str, params: &Value) {
        match method {
            "notifications/message" => self.say(
                &["level", "logger", "data"]
                    .iter()
                    .filter_map(|it| params.get(it))
                    .map(shown)
                    .collect::<Vec<_>>()
                    .join(": "),
            ),
            "notifications/progress" => {
                let (done, words) = (
                    params["progress"].as_f64().unwrap_or_default(),
                    params.get("message").map_or_default(shown),
                );
                self.draw_progress(&match params["total"]
                    .as_f64()
                    .map(|total| (done / total).clamp(0.0, 1.0))
                {
                    Some(part) => format!(
                        "[{:BAR_WIDTH$}] {:3.0}% {words}",
                        "#".repeat((part * BAR_WIDTH as f64) as usize),
                        part * 100.0
                    ),
                    None => format!("{done} {words}"),
                });
            }
            _ => {}
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.clear_progress();
    }
}
