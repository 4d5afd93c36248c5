//! The manifest as a file that users commit. Its format is versioned, and every version opens.

use std::{collections::HashSet, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{
    Driver, Handler, Inputs, Kind, Manifest, Outputs, ScopeRecord, SetupError, skill_digest,
    table::{Table, inert, markdown},
};
use crate::{schema::Object, vocabulary::Revision};

const FORMAT: u32 = 1;

/// A server's handlers, their schemas and their needs, as `manifest --json` prints them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SavedManifest {
    /// The version of this file format.
    #[schemars(range(min = 1, max = 1))]
    pub format_version: u32,
    /// The server's name.
    pub name: String,
    /// The server's version.
    pub version: String,
    /// The capabilities that the server advertises on the newest revision.
    pub advertises: Object,
    /// The scopes that the server knows, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<ScopeRecord>,
    /// The scopes that a client is told to ask for at first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub initial_scopes: Vec<String>,
    /// The handlers, by kind and then by name.
    pub handlers: Vec<HandlerRecord>,
}

/// One handler in a saved manifest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HandlerRecord {
    /// What it is to the client.
    pub kind: Kind,
    /// Its name, with the prefix of any mount.
    pub name: String,
    /// A resource's URI or URI template.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uri: Option<String>,
    /// A resource's stated media type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// The `ui://` resource that shows a tool's result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    /// It is not served until it is enabled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
    /// Its doc comment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The client capabilities without which it is refused.
    pub required: Vec<String>,
    /// The client capabilities that it uses where they were negotiated.
    pub optional: Vec<String>,
    /// It is refused if there is no caller.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_caller: bool,
    /// The scopes without which it is refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_scopes: Vec<String>,
    /// The scopes that it uses where the caller has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional_scopes: Vec<String>,
    /// The server features whose handles it takes.
    pub features: Vec<String>,
    /// How its questions reach a client on 2026-07-28.
    pub driver: Driver,
    /// A tool's behaviour hints.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub annotations: Object,
    /// The JSON Schema of its arguments.
    pub input_schema: Object,
    /// The JSON Schema of a tool's structured output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Object>,
    /// It serves tools that are named at run time, and is no tool itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub run_time: bool,
    /// It has the option `confirm`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirms: bool,
    /// It is the `SKILL.md` of a skill.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skill: bool,
    /// The digest of a skill's file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// It comes from an rmcp router, so what it needs is unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
}

/// A file that is not what it was given as.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct FileError(pub(crate) String);

pub(super) fn parse_json(text: &str) -> Result<Value, FileError> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| FileError(format!("not JSON: {error}")))
}

impl Manifest {
    /// The manifest with its schemas, ready to save. `Server::manifest` also lists the tools of
    /// mounted rmcp routers, which only exist at run time.
    ///
    /// # Errors
    ///
    /// If an `#[arg(..)]` rule or a hand-written schema cannot be enforced.
    pub fn saved(&self) -> Result<SavedManifest, SetupError> {
        let records = self.handlers().into_iter().map(|(name, it)| HandlerRecord::of(name, it));
        let mut saved = SavedManifest {
            format_version: FORMAT,
            name: self.name.into(),
            version: self.version.into(),
            advertises: self
                .advertised(Revision::V2026_07_28)
                .as_object()
                .cloned()
                .unwrap_or_default(),
            scopes: self.scope_records(),
            initial_scopes: sorted(self.initial_scopes().iter()),
            handlers: Vec::new(),
        };
        saved.advertises.values_mut().for_each(Value::sort_all_objects);
        saved.advertises.sort_keys();
        saved.extend(records.collect::<Result<Vec<_>, _>>()?);
        Ok(saved)
    }
}

impl Serialize for Manifest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.saved().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl Handler {
    pub(crate) fn hints(&self) -> Object {
        let hints = [
            ("readOnlyHint", self.tool.read_only),
            ("destructiveHint", self.tool.destructive),
            ("idempotentHint", self.tool.idempotent),
            ("openWorldHint", self.tool.open_world),
        ];
        hints.into_iter().filter_map(|(key, hint)| Some((key.into(), hint?.into()))).collect()
    }
}

impl HandlerRecord {
    fn of(name: String, handler: &Handler) -> Result<Self, SetupError> {
        let in_context = |problem| SetupError(format!("{} `{name}`: {problem}", handler.kind));
        let inputs = Inputs::of(handler).map_err(in_context)?;
        let outputs = match handler.kind {
            Kind::Tool | Kind::Method => Outputs::of(handler).map_err(in_context)?,
            _ => None,
        };
        Ok(Self {
            kind: handler.kind,
            uri: handler.uri().map(Into::into),
            mime_type: handler.resource.mime.map(Into::into),
            app: handler.tool.app.map(Into::into),
            disabled: handler.disabled,
            description: handler.description.into(),
            required: sorted(handler.required_needs()),
            optional: sorted(handler.optional_needs()),
            needs_caller: handler.needs_caller(),
            required_scopes: sorted(handler.required_scopes()),
            optional_scopes: sorted(handler.optional_scopes()),
            features: sorted(handler.features().map(|it| it.name())),
            driver: handler.driver(),
            annotations: handler.hints(),
            output_schema: outputs.filter(|it| !it.is_scalar).map(|it| it.schema),
            run_time: handler.tool.has_list,
            confirms: handler.tool.confirm.is_some(),
            skill: handler.resource.skill.is_some_and(|it| it.is_entry()),
            digest: handler.resource.skill.map(|it| skill_digest(it.bytes)),
            unchecked: false,
            ..Self::rmcp_tool(name, Object::clone(&inputs.schema))
        })
    }

    pub(crate) fn rmcp_tool(name: String, input_schema: Object) -> Self {
        Self {
            kind: Kind::Tool,
            name,
            uri: None,
            mime_type: None,
            app: None,
            disabled: false,
            description: String::new(),
            required: Vec::new(),
            optional: Vec::new(),
            needs_caller: false,
            required_scopes: Vec::new(),
            optional_scopes: Vec::new(),
            features: Vec::new(),
            driver: Driver::None,
            annotations: Object::new(),
            input_schema,
            output_schema: None,
            run_time: false,
            confirms: false,
            skill: false,
            digest: None,
            unchecked: true,
        }
    }

    pub(super) fn kind_in_words(&self) -> &'static str {
        if self.skill { "skill" } else { self.kind.as_str() }
    }

    fn scopes_in_words(&self) -> Vec<String> {
        let any =
            (self.needs_caller && self.required_scopes.is_empty()).then(|| "any caller".into());
        let optional = self.optional_scopes.iter().map(|it| format!("{it} (optional)"));
        any.into_iter().chain(self.required_scopes.clone()).chain(optional).collect()
    }

    /// What a client calls it by.
    pub(super) fn address(&self) -> (Kind, &str) {
        (self.kind, self.uri.as_deref().unwrap_or(&self.name))
    }
}

fn sorted(names: impl Iterator<Item = impl ToString>) -> Vec<String> {
    let mut names: Vec<String> = names.map(|it| it.to_string()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

impl SavedManifest {
    /// Reads the output of `manifest --json`.
    ///
    /// # Errors
    ///
    /// If the text is not a manifest, or is of a later format than this release knows.
    pub fn from_json(text: &str) -> Result<Self, FileError> {
        let json = parse_json(text)?;
        match &json["formatVersion"] {
            Value::Null => Err("no `formatVersion`: save a manifest with `manifest --json`".into()),
            version if *version == FORMAT => Self::deserialize(&json)
                .map_err(|error| format!("not a manifest: {error}"))
                .and_then(Self::without_twins),
            version => {
                Err(format!("format version {version} is not known: this release reads {FORMAT}"))
            }
        }
        .map_err(FileError)
    }

    fn without_twins(self) -> Result<Self, String> {
        let mut seen = HashSet::new();
        let callable = self.handlers.iter().filter(|it| it.kind != Kind::Background);
        match callable.map(HandlerRecord::address).find(|it| !seen.insert(*it)) {
            Some((kind, name)) => Err(format!("{kind} `{}` is listed twice", inert(name))),
            None => Ok(self),
        }
    }

    /// The text to commit: indented, in a stable order, with a final newline.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// The JSON Schema of the file format.
    pub fn json_schema() -> Value {
        schemars::schema_for!(Self).to_value()
    }

    /// The table of handlers and what is advertised, as Markdown.
    pub fn to_markdown(&self) -> String {
        let (heading, advertises) = self.summary();
        let table = self.table().markdown();
        format!("## {}\n\n{table}\nAdvertises: {}\n", markdown(&heading), markdown(&advertises))
    }

    pub(crate) fn extend(&mut self, records: impl IntoIterator<Item = HandlerRecord>) {
        self.handlers.extend(records);
        self.handlers
            .sort_unstable_by(|a, b| (a.kind, &a.name, &a.uri).cmp(&(b.kind, &b.name, &b.uri)));
    }

    fn summary(&self) -> (String, String) {
        (
            format!("{} {}", self.name, self.version),
            Value::from(self.advertises.clone()).to_string(),
        )
    }

    fn table(&self) -> Table {
        let list = |names: &[String]| if names.is_empty() { "-".into() } else { names.join(", ") };
        let has_callers = !self.scopes.is_empty() || self.handlers.iter().any(|it| it.needs_caller);
        let row = |it: &HandlerRecord| {
            let name = it.uri.as_ref().map_or(it.name.clone(), |uri| format!("{} {uri}", it.name));
            let name = if it.run_time { name + " (run-time tools)" } else { name };
            let mut row = vec![it.kind_in_words().into(), name];
            row.extend(match it.unchecked {
                true => ["unchecked"; 4].map(Into::into),
                false => [
                    list(&it.required),
                    list(&it.optional),
                    list(&it.features),
                    it.driver.to_string(),
                ],
            });
            row.extend(has_callers.then(|| list(&it.scopes_in_words())));
            row
        };
        let head = ["Kind", "Name", "Requires", "Optional", "Features", "Driver"];
        let head = head.into_iter().chain(has_callers.then_some("Scopes")).map(Into::into);
        Table([head.collect()].into_iter().chain(self.handlers.iter().map(row)).collect())
    }
}

impl fmt::Display for SavedManifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (heading, advertises) = self.summary();
        writeln!(f, "{}\n\n{}\nAdvertises: {advertises}", inert(&heading), self.table().text())?;
        match &self.initial_scopes[..] {
            [] => Ok(()),
            scopes => writeln!(f, "Initial scopes: {}", inert(&scopes.join(", "))),
        }
    }
}
