//! The parts of a task's record in Redis.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    digest::hex_digest,
    handler::{Answers, Origin, Question, StoredClearance, StoredClient, StoredSender, Transcript},
    schema::Object,
    tasks::record::Record,
};

/// What decides who may see a task and answer it. The task itself follows, as `tasks/get` gives it.
#[derive(Serialize, Deserialize)]
pub(super) struct Status {
    pub(super) id: String,
    pub(super) owner: Option<String>,
    pub(super) clearance: StoredClearance,
    pub(super) created: jiff::Timestamp,
    pub(super) message: Option<String>,
    pub(super) questions: Vec<Asked>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Asked {
    pub(super) key: String,
    pub(super) identity: String,
    pub(super) needs: Vec<String>,
}

/// An answer, or the value of a `once` step.
#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) identity: String,
    pub(super) value: Value,
}

/// What it takes to run a `replay` task again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Restart {
    pub(crate) tool: String,
    pub(crate) arguments: Object,
    pub(crate) meta: Object,
    pub(crate) sender: StoredSender,
    pub(crate) client: StoredClient,
    pub(crate) volunteered: Answers,
    pub(crate) transcript: Transcript,
}

impl Restart {
    /// What its handler has learned so far is added when it is stored.
    pub(crate) fn of(tool: &str, arguments: Object, origin: &Origin) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            meta: origin.meta.as_deref().cloned().unwrap_or_default(),
            sender: StoredSender::of(&origin.sender),
            client: StoredClient::of(&origin.client),
            volunteered: Answers::new(),
            transcript: Transcript::new(),
        }
    }
}

impl Status {
    /// `earlier` is what its earlier runs have proved, on which its steps may rest.
    pub(super) fn of(id: &str, record: &Record, earlier: &StoredClearance) -> Self {
        let asked = |it: &Question| Asked {
            key: it.key.clone(),
            identity: identity_of(it).into(),
            needs: it.needs.iter().map(|it| it.name().into()).collect(),
        };
        Self {
            id: id.into(),
            owner: record.owner.0.as_deref().map(Into::into),
            clearance: record
                .standing
                .as_ref()
                .map_or_else(|| earlier.clone(), |it| it.stored_with(earlier)),
            created: record.created,
            message: record.message.clone(),
            questions: record.questions.iter().map(|it| asked(&it.1)).collect(),
        }
    }

    /// The record, without its questions and its ending.
    pub(super) fn record(&self) -> Record {
        let owner = crate::quota::Owner(self.owner.as_deref().map(Into::into));
        Record { created: self.created, message: self.message.clone(), ..Record::new(owner) }
    }
}

pub(super) fn identity_of(question: &Question) -> &str {
    if question.identity.is_empty() { &question.key } else { &question.identity }
}

/// The task's id goes into it, so that a step's name cannot be guessed from the field's.
pub(super) fn field_of(task: &str, identity: &str) -> String {
    format!("known:{}", hex_digest(format!("{task} {identity}")))
}
