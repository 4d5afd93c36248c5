//! Reading, answering and cancelling a task, wherever it runs.

use serde_json::Value;

use super::{
    store::{SharedTasks, TASKS, key_of},
    stored::{Known, Status, field_of},
};
use crate::{
    handler::{Answers, Origin},
    manifest::Implications,
    tasks::{
        record::Ending,
        table::{Reading, unknown_task},
    },
    vocabulary::{Capability, Need, Refusal},
    wire::{ErrorData, JsonObject},
};

/// A request, and what its caller's scopes imply.
pub(crate) type Asker<'a> = (&'a Origin, &'a Implications);

impl SharedTasks {
    /// As [`TaskTable::get`](crate::tasks::TaskTable::get).
    pub(crate) async fn get(
        &self,
        id: &str,
        asker: Asker<'_>,
        reading: Reading,
    ) -> Result<Result<JsonObject, Refusal>, ErrorData> {
        let reader = match reading {
            Reading::Fetch => self.name_of(&asker.0.sender.owner),
            Reading::Watch => String::new(),
        };
        let (Status { mut questions, .. }, mut task) = self.owned(id, asker, &reader).await?;
        if !questions.is_empty() {
            // Its holder may not have seen an answer yet, or may be gone.
            let fields: Vec<_> = questions.iter().map(|it| field_of(id, &it.identity)).collect();
            let mut answered =
                self.link.run::<Vec<bool>>(&TASKS, "has", (key_of(id), fields)).await?.into_iter();
            let keys: Vec<_> = questions
                .extract_if(.., |_| answered.next() == Some(true))
                .map(|it| it.key)
                .collect();
            task = without_questions(task, &keys);
        }
        let is_needed = |it: &Capability| {
            questions.iter().flat_map(|it| &it.needs).any(|name| name == it.name())
        };
        let needs = Capability::ALL.into_iter().filter(is_needed).map(Need::Capability);
        Ok(asker.0.negotiation().require(needs).map(|()| task))
    }

    /// The first answer to a question stands.
    pub(crate) async fn answer(
        &self,
        id: &str,
        asker: Asker<'_>,
        mut answers: Answers,
    ) -> Result<(), ErrorData> {
        let (key, (status, _)) = (key_of(id), self.owned(id, asker, NO_READER).await?);
        let given = status.questions.into_iter().filter_map(|asked| {
            let known = Known { value: answers.remove(&asked.key)?, identity: asked.identity };
            Some((field_of(id, &known.identity), self.seal(&key, "known", &known, &[])))
        });
        let given: Vec<_> = given.collect();
        self.link.run(&TASKS, "answer", (&key, given)).await
    }

    pub(crate) async fn cancel(&self, id: &str, asker: Asker<'_>) -> Result<(), ErrorData> {
        let (status, _) = self.owned(id, asker, NO_READER).await?;
        let mut record = status.record();
        record.ending = Some(Ending::Cancelled);
        let sealed = self.sealed_status(id, &record, &status.clearance);
        self.link.run(&TASKS, "finish", (key_of(id), "", sealed, self.lifetime(false), true)).await
    }

    async fn owned(
        &self,
        id: &str,
        (origin, implications): Asker<'_>,
        reader: &str,
    ) -> Result<(Status, JsonObject), ErrorData> {
        let key = key_of(id);
        let sealed: Option<Vec<u8>> = self.link.run(&TASKS, "read", (&key, reader)).await?;
        let (status, task): (Status, _) =
            self.open(&key, "status", &sealed.ok_or_else(|| unknown_task(true))?)?;
        (status.owner.as_deref() == origin.sender.owner.0.as_deref())
            .ok_or_else(|| unknown_task(true))?;
        status.clearance.admit(origin.caller(), implications)?;
        Ok((status, JsonObject::from_bytes(task)))
    }
}

/// Neither fetches nor watches.
const NO_READER: &str = "-";

fn without_questions(task: JsonObject, keys: &[String]) -> JsonObject {
    let Some(Ok(Value::Object(mut edited))) = (!keys.is_empty()).then(|| task.to_value()) else {
        return task;
    };
    if let Some(Value::Object(requests)) = edited.get_mut("inputRequests") {
        requests.retain(|key, _| !keys.contains(key));
        if requests.is_empty() {
            edited.shift_remove("inputRequests");
            edited.insert("status".into(), "working".into());
        }
    }
    JsonObject::of(&edited)
}
