//! Which handlers work in which client.

use std::fmt;

use serde_json::Value;

use super::{
    FileError, Handler, Kind, Manifest,
    document::parse_json,
    table::{Table, inert},
};
use crate::{
    schema::excerpt,
    vocabulary::{Negotiation, Revision},
};

/// How a handler fares in one client.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// The client has all that the handler takes.
    Works,
    /// The handler runs without the optional capabilities named here.
    FallsBack(String),
    /// The client lacks the required capabilities named here.
    Refused(String),
    /// The handler comes from an rmcp router, so nothing is known.
    Unchecked,
}

/// One client's verdict on each handler.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ClientReport {
    /// The client's name.
    pub client: String,
    /// The revision that it gets.
    pub revision: Revision,
    /// Each handler's kind, name and verdict.
    pub handlers: Vec<(Kind, String, Verdict)>,
}

/// The table that the `clients` command prints.
#[derive(Debug, Clone)]
pub struct Compatibility(pub Vec<ClientReport>);

impl Handler {
    /// How it fares in a client, by the same test that a call goes through.
    pub fn verdict(&self, client: &Negotiation) -> Verdict {
        match (client.require(self.required_needs()), client.require(self.optional_needs())) {
            (Err(lacking), _) => Verdict::Refused(lacking.to_string()),
            (_, Err(lacking)) => Verdict::FallsBack(lacking.to_string()),
            _ => Verdict::Works,
        }
    }
}

impl Manifest {
    pub(crate) fn report(&self, name: &str, client: &Negotiation) -> ClientReport {
        let callable = self.handlers().into_iter().filter(|it| it.1.kind != Kind::Background);
        ClientReport {
            client: name.to_owned(),
            revision: client.revision(),
            handlers: callable.map(|(name, it)| (it.kind, name, it.verdict(client))).collect(),
        }
    }
}

impl Negotiation {
    /// Reads a captured `initialize` request, a 2026-07-28 request, the params of either, or bare
    /// capabilities, which count as 2026-07-28. Also gives the client's name, if the text has it.
    ///
    /// # Errors
    ///
    /// If the text is none of those.
    pub fn from_capture(text: &str) -> Result<(Option<String>, Self), FileError> {
        let json = parse_json(text)?;
        let params = json.get("params").unwrap_or(&json);
        let meta = |key: &str| &params["_meta"][format!("io.modelcontextprotocol/{key}")];
        let (revision, capabilities, info) = if let Some(version) = params.get("protocolVersion") {
            // `initialize` never agrees on 2026-07-28, but a hand-written file may mean it.
            let stated = version
                .as_str()
                .and_then(Revision::from_date)
                .filter(|_| json.get("method").is_none());
            let revision = stated.or(version.as_str().map(Revision::agree));
            (revision.ok_or(version), &params["capabilities"], &params["clientInfo"])
        } else if params.get("_meta").is_some() {
            let version = meta("protocolVersion");
            let revision = version.as_str().and_then(Revision::from_date).ok_or(version);
            (revision, meta("clientCapabilities"), meta("clientInfo"))
        } else {
            reject_unless_capabilities(&json)?;
            (Ok(Revision::V2026_07_28), &json, &Value::Null)
        };
        let revision = revision.map_err(|version| {
            FileError(format!(
                "the protocol version is {}, which is not served",
                excerpt(&version.to_string())
            ))
        })?;
        if !capabilities.is_object() {
            return Err(FileError("the request has no object of client capabilities".into()));
        }
        Ok((info["name"].as_str().map(Into::into), Self::new(revision, capabilities.clone())))
    }
}

/// Any other JSON would pass for a client with no capabilities, and give a wrong table.
fn reject_unless_capabilities(json: &Value) -> Result<(), FileError> {
    const KNOWN: [&str; 6] =
        ["roots", "sampling", "elicitation", "experimental", "extensions", "tasks"];
    match json.as_object() {
        Some(it) if it.is_empty() || KNOWN.iter().any(|key| it.contains_key(*key)) => Ok(()),
        Some(it) if it.contains_key("capabilities") => {
            Err(FileError("it has `capabilities` but no `protocolVersion`".into()))
        }
        _ => Err(FileError(
            "expected an `initialize` request, its params, a 2026-07-28 request, or client capabilities".into(),
        )),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Works => f.write_str("works"),
            Self::FallsBack(lacking) => write!(f, "falls back: no {lacking}"),
            Self::Refused(lacking) => write!(f, "refused: needs {lacking}"),
            Self::Unchecked => f.write_str("unchecked: an rmcp tool"),
        }
    }
}

impl fmt::Display for Compatibility {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, report) in self.0.iter().enumerate() {
            let row = |(kind, name, verdict): &(Kind, String, Verdict)| {
                vec![format!("  {kind}"), name.clone(), verdict.to_string()]
            };
            let gap = if index == 0 { "" } else { "\n" };
            let table = Table(report.handlers.iter().map(row).collect()).text();
            write!(f, "{gap}{} ({})\n{table}", inert(&report.client), report.revision)?;
        }
        Ok(())
    }
}
