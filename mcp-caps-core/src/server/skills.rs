//! The methods of the skills extension. The files themselves are resources.

use serde_json::{json, value::RawValue};

use super::{
    Engine,
    entry::Entry,
    lists::Page,
    request::{Request, Served},
    results::with_cache_hints,
    skill_index::SkillIndex,
};
use crate::{
    handler::Origin,
    schema::excerpt,
    uri::normal_form,
    wire::{ErrorData, JsonObject, json_text, not_served},
};

impl Engine {
    fn skills(&self) -> Result<&SkillIndex, ErrorData> {
        Some(&self.skills).filter(|it| !it.0.is_empty()).ok_or_else(|| not_served("skills"))
    }

    fn is_offered(&self, entry: &Entry, origin: &Origin) -> bool {
        self.hub.is_enabled(entry.index) && self.is_cleared(entry, origin)
    }
}

pub(super) fn list(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, skills) = (request.engine, request.engine.skills()?);
    let entries = skills.0.keys().filter_map(|uri| skills.entry(uri));
    let offered =
        entries.filter(|it| engine.is_offered(it.0, &request.origin)).map(|it| it.1.into());
    let page =
        Page::asked("skills", &request)?.varying(skills.0.values().any(|it| it.0.is_private));
    Ok(Served::Now(page.of(engine, offered)))
}

pub(super) fn get(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, uri, revision) =
        (request.engine, request.params.members.text("uri")?, request.origin.revision());
    let found =
        engine.skills()?.entry(&normal_form(&uri)).filter(|it| engine.hub.is_enabled(it.0.index));
    let (entry, skill) = found.ok_or_else(|| {
        ErrorData::invalid_params(
            format!("`{}` is not the SKILL.md of a skill here", excerpt(&uri)),
            None,
        )
    })?;
    entry.clearance.admit(request.origin.caller(), &engine.hub.implications)?;
    let result = JsonObject::default()
        .with("skill", serde_json::from_str::<&RawValue>(skill).expect("it was written as JSON"));
    let result = with_cache_hints(result, engine.server.list_ttl, false, revision);
    Ok(Served::Now(engine.completed(result, None, revision)))
}

pub(super) fn read_directory(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, uri, origin) =
        (request.engine, request.params.members.text("uri")?, &request.origin);
    let folder = normal_form(&format!("{}/", uri.trim_end_matches('/')));
    let files = engine.skills()?.within(&folder).filter(|it| engine.is_offered(it.1, origin));
    let child = |(path, entry, _): (&str, &Entry, _)| match path.split_once('/') {
        Some((name, _)) => json_text(
            &json!({ "uri": format!("{folder}{name}"), "name": crate::uri::decoded(name), "mimeType": "inode/directory" }),
        ),
        None => entry.listed(origin.revision()).into(),
    };
    let mut children: Vec<String> = files.map(child).collect();
    children.dedup();
    if children.is_empty() {
        return Err(ErrorData::invalid_params(
            format!("`{}` is not a directory here", excerpt(&uri)),
            None,
        ));
    }
    Ok(Served::Now(
        Page::asked("resources", &request)?
            .varying(true)
            .of(engine, children.into_iter().map(Into::into)),
    ))
}
