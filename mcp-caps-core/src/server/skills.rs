//! The methods of the skills extension. The files themselves are resources.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use serde_json::{json, value::RawValue};

use super::{
    Engine,
    entry::Entry,
    lists::Page,
    request::{Request, Served},
    results::with_cache_hints,
};
use crate::{
    handler::Origin,
    manifest::{SkillFile, skill_digest},
    schema::excerpt,
    uri::normal_form,
    wire::{ErrorData, JsonObject, json_text, not_served},
};

/// Every file by the normal form of its URI, each with its skill's entry once that is needed.
pub(super) struct Skills(BTreeMap<String, (Arc<Entry>, &'static SkillFile, OnceLock<String>)>);

impl Skills {
    pub(super) fn among(entries: &[Arc<Entry>]) -> Self {
        let file = |it: &Arc<Entry>| {
            Some((
                normal_form(it.handler.uri()?),
                (it.clone(), it.handler.resource.skill?, OnceLock::new()),
            ))
        };
        Self(entries.iter().filter_map(file).collect())
    }

    /// `folder` ends with a slash.
    fn within<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Entry, &'static SkillFile)> {
        let after = self.0.range(folder.to_owned()..);
        after.map_while(move |(uri, (entry, file, _))| {
            Some((uri.strip_prefix(folder)?, &**entry, *file))
        })
    }

    /// The skill whose `SKILL.md` is at `uri`, as JSON.
    fn entry(&self, uri: &str) -> Option<(&Entry, &str)> {
        let (entry, file, written) = self.0.get(uri).filter(|it| it.1.is_entry())?;
        let write = || {
            let files = self.within(uri.trim_end_matches("SKILL.md"));
            let files = files.map(|(_, its, it)| json!({ "uri": its.handler.uri(), "digest": skill_digest(it.bytes), "size": it.bytes.len() }));
            let frontmatter: serde_json::Value =
                serde_json::from_str(file.frontmatter).expect("the macro wrote it");
            json_text(
                &json!({ "uri": entry.handler.uri(), "frontmatter": frontmatter, "resources": files.collect::<Vec<_>>() }),
            )
        };
        Some((entry, written.get_or_init(write)))
    }
}

impl Engine {
    fn skills(&self) -> Result<&Skills, ErrorData> {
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
