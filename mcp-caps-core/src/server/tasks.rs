//! The methods of the tasks extension.

use std::{borrow::Cow, sync::Arc};

use super::{
    Engine,
    reporter::missing_capability,
    request::{Request, Served},
};
use crate::{
    handler::Origin,
    tasks::Reading,
    vocabulary::{Capability, Need, Refusal, Revision, TASKS_ID},
    wire::{ErrorData, JsonObject, invalid_params, not_served},
};

pub(super) fn get(request: Request<'_>) -> Result<Served, ErrorData> {
    serve(request, async |engine, id, origin| {
        let task = engine.task(&id, &origin, Reading::Fetch).await?;
        task.map_err(|refusal| {
            missing_capability(format!("the task's question needs {refusal}"), &refusal)
        })
    })
}

pub(super) fn update(request: Request<'_>) -> Result<Served, ErrorData> {
    let answers = request.params.members.answers();
    serve(request, async |engine, id, origin| {
        let answers = answers?.ok_or_else(|| invalid_params("missing field `inputResponses`"))?;
        #[cfg(feature = "redis")]
        if let Some(tasks) = &engine.shared_tasks {
            return tasks
                .answer(&id, (&origin, &engine.hub.implications), answers)
                .await
                .map(nothing);
        }
        engine.tasks.answer(&id, &origin, answers).map(nothing)
    })
}

pub(super) fn cancel(request: Request<'_>) -> Result<Served, ErrorData> {
    serve(request, async |engine, id, origin| {
        #[cfg(feature = "redis")]
        if let Some(tasks) = &engine.shared_tasks {
            return tasks.cancel(&id, (&origin, &engine.hub.implications)).await.map(nothing);
        }
        engine.tasks.cancel(&id, &origin).map(nothing)
    })
}

fn nothing((): ()) -> JsonObject {
    JsonObject::default()
}

/// Gives `method` the id of the task that the request names.
fn serve<Work: Future<Output = Result<JsonObject, ErrorData>> + Send + 'static>(
    request: Request<'_>,
    method: impl FnOnce(Arc<Engine>, String, Origin) -> Work,
) -> Result<Served, ErrorData> {
    request.engine.has_tasks().ok_or_else(|| not_served("tasks"))?;
    require_extension(&request.origin)?;
    let (engine, revision) = (request.engine.clone(), request.origin.revision());
    let work = method(
        engine.clone(),
        request.params.members.text("taskId").map(Cow::into_owned)?,
        request.origin,
    );
    let work = async move { Ok(engine.completed(work.await?, None, revision)) };
    match request.engine.is_replica() {
        true => Ok(Served::later(work)),
        false => futures::FutureExt::now_or_never(work)
            .expect("only Redis is waited for")
            .map(Served::Now),
    }
}

pub(super) fn require_extension(origin: &Origin) -> Result<(), ErrorData> {
    let negotiated = origin.negotiation().require([Need::Capability(Capability::Tasks)]);
    negotiated.map_err(|refusal| {
        missing_capability(format!("this client has not negotiated {refusal}"), &refusal)
    })
}

impl Engine {
    pub(super) fn has_tasks(&self) -> bool {
        self.advertised(Revision::V2026_07_28)["extensions"].get(TASKS_ID).is_some()
    }

    /// `Ok(Err(..))` if the task's questions need more than this request negotiated.
    pub(super) async fn task(
        &self,
        id: &str,
        origin: &Origin,
        reading: Reading,
    ) -> Result<Result<JsonObject, Refusal>, ErrorData> {
        #[cfg(feature = "redis")]
        if let Some(tasks) = &self.shared_tasks {
            return Box::pin(tasks.get(id, (origin, &self.hub.implications), reading)).await;
        }
        self.tasks.get(id, origin, reading)
    }
}
