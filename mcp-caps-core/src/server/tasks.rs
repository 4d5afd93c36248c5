//! The methods of the tasks extension.

use std::borrow::Cow;

use super::{
    reporter::missing_capability,
    request::{Request, Served},
};
use crate::{
    vocabulary::{Capability, Need, TASKS_ID},
    wire::{ErrorData, JsonObject, invalid_params, not_served},
};

pub(super) fn get(request: Request<'_>) -> Result<Served, ErrorData> {
    let task = request.engine.tasks.get(&task_id(&request)?, &request.origin)?;
    let task = task.map_err(|refusal| {
        missing_capability(format!("the task's question needs {refusal}"), &refusal)
    })?;
    Ok(request.complete(task))
}

pub(super) fn update(request: Request<'_>) -> Result<Served, ErrorData> {
    let id = task_id(&request)?;
    let answers = request.params.members.answers()?;
    let answers = answers.ok_or_else(|| invalid_params("missing field `inputResponses`"))?;
    request.engine.tasks.answer(&id, &request.origin, answers)?;
    Ok(request.complete(JsonObject::default()))
}

pub(super) fn cancel(request: Request<'_>) -> Result<Served, ErrorData> {
    request.engine.tasks.cancel(&task_id(&request)?, &request.origin)?;
    Ok(request.complete(JsonObject::default()))
}

/// The task that a request names, if both sides have the extension.
fn task_id<'a>(request: &Request<'a>) -> Result<Cow<'a, str>, ErrorData> {
    let advertised = request.engine.advertised(request.origin.revision());
    advertised["extensions"].get(TASKS_ID).ok_or_else(|| not_served("tasks"))?;
    let negotiated = request.origin.negotiation().require([Need::Capability(Capability::Tasks)]);
    negotiated.map_err(|refusal| {
        missing_capability(format!("this client has not negotiated {refusal}"), &refusal)
    })?;
    request.params.members.text("taskId")
}
