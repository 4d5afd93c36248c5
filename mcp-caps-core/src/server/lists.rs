//! The four lists, and their pages.

use std::{borrow::Cow, sync::Arc};

use super::{
    Engine,
    entry::Entry,
    request::{Request, Served},
    results::with_cache_hints,
};
use crate::{
    digest::hex_digest,
    handler::Origin,
    manifest::Kind,
    vocabulary::Revision,
    wire::{ErrorData, JsonObject, Text, json_text},
};

pub(super) fn tools(mut request: Request<'_>) -> Result<Served, ErrorData> {
    let page = Page::asked("tools", &request);
    if request.engine.families.is_empty() {
        return request.engine.tools(page, &request.origin, &[]).map(Served::Now);
    }
    request.keep_meta()?;
    let (engine, origin) = (request.engine.clone(), request.origin);
    Ok(Served::later(
        async move { engine.tools(page, &origin, &engine.run_time_tools(&origin).await?) },
    ))
}

pub(super) fn prompts(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, revision) = (request.engine, request.origin.revision());
    let prompts =
        engine.listed(Kind::Prompt, &request.origin)?.map(|it| it.listed(revision).into());
    Ok(Served::Now(Page::asked("prompts", &request)?.of(engine, prompts)))
}

pub(super) fn templates(request: Request<'_>) -> Result<Served, ErrorData> {
    let (engine, revision) = (request.engine, request.origin.revision());
    let resources = engine.listed(Kind::Resource, &request.origin)?;
    let templates = resources.filter(|it| !it.handler.resource.uri.is_fixed());
    let templates = templates.map(|it| it.listed(revision).into());
    Ok(Served::Now(Page::asked("resourceTemplates", &request)?.of(engine, templates)))
}

pub(super) fn resources(mut request: Request<'_>) -> Result<Served, ErrorData> {
    request.keep_meta()?;
    let engine = request.engine.clone();
    let entries: Vec<_> = engine.listed(Kind::Resource, &request.origin)?.cloned().collect();
    let (page, origin) = (Page::asked("resources", &request)?, request.origin);
    Ok(Served::later(async move {
        let mut resources = Vec::<Cow<'_, str>>::new();
        let mut varies = engine
            .catalog
            .of_kind(Kind::Resource)
            .any(|it| it.is_private && it.handler.resource.skill.is_some());
        for entry in &entries {
            varies |= entry.shim.instances.is_some() && entry.is_private;
            if entry.handler.resource.uri.is_fixed() {
                resources.push(entry.listed(origin.revision()).into());
            } else if let Some(list) = entry.shim.instances
                && engine.is_cleared(entry, &origin)
            {
                let listed = engine.run_list(entry, list, &origin).await?;
                varies |= listed.has_seen_caller;
                for instance in listed.items {
                    let resource = entry.instance(instance, origin.revision())?;
                    if engine.is_readable(&resource.uri) {
                        resources.push(json_text(&resource).into());
                    } else {
                        let uri = resource.uri;
                        tracing::warn!(uri, "left out an instance that could not be read");
                    }
                }
            }
        }
        Ok(page.varying(varies).of(&engine, resources.into_iter()))
    }))
}

impl Engine {
    pub(super) fn is_cleared(&self, entry: &Entry, origin: &Origin) -> bool {
        entry.clearance.admit(origin.caller(), &self.hub.implications).is_ok()
    }

    fn tools(
        &self,
        page: Result<Page, ErrorData>,
        origin: &Origin,
        run_time: &[Arc<Entry>],
    ) -> Result<JsonObject, ErrorData> {
        let revision = origin.revision();
        let own = self
            .listed(Kind::Tool, origin)?
            .chain(run_time.iter().filter(|it| self.is_shown(it, origin)));
        let mounted = self.mounted.listed(revision).map(|it| json_text(&it).into());
        Ok(page?
            .varying(self.run_time_tools_vary())
            .of(self, own.map(|it| Cow::from(it.listed(revision))).chain(mounted)))
    }

    fn listed<'a>(
        &'a self,
        kind: Kind,
        origin: &'a Origin,
    ) -> Result<impl Iterator<Item = &'a Arc<Entry>>, ErrorData> {
        self.require_kind(kind)?;
        Ok(self.catalog.of_kind(kind).filter(|it| self.is_shown(it, origin)))
    }

    fn is_shown(&self, entry: &Entry, origin: &Origin) -> bool {
        let is_negotiated = || origin.negotiation().require(entry.handler.required_needs()).is_ok();
        let is_usable = || {
            self.is_cleared(entry, origin)
                && (!origin.revision().has_handshake() || is_negotiated())
        };
        // A skill's description is part of what its scope guards.
        let may_hide = self.server.hides_unusable || entry.handler.resource.skill.is_some();
        self.hub.is_enabled(entry.index) && (!may_hide || is_usable())
    }
}

pub(super) struct Page {
    list: &'static str,
    start: usize,
    revision: Revision,
    /// Whether what is in the list can depend on who asks.
    varies: bool,
}

impl Page {
    pub(super) fn varying(self, varies: bool) -> Self {
        Self { varies, ..self }
    }

    pub(super) fn asked(list: &'static str, request: &Request<'_>) -> Result<Self, ErrorData> {
        let page = |start| Self { list, start, revision: request.origin.revision(), varies: false };
        let cursor = request.params.members.optional("cursor")?;
        let Some(Text(cursor)) = cursor.filter(|it: &Text<'_>| !it.0.is_empty()) else {
            return Ok(page(0));
        };
        let start = cursor.split_once('-').and_then(|it| it.0.parse().ok());
        start.map(page).filter(|it| it.cursor(request.engine) == cursor).ok_or_else(|| {
            ErrorData::invalid_params("this cursor did not come from this server", None)
        })
    }

    /// The digest tells our cursors from invented ones, and every replica makes the same.
    fn cursor(&self, engine: &Engine) -> String {
        let (Self { list, start, .. }, server) = (self, &engine.server);
        let place = format!("{} {list} {:?} {start}", server.manifest.name, server.page_size);
        format!("{start}-{}", &hex_digest(place)[..12])
    }

    pub(super) fn of<'a>(
        self,
        engine: &Engine,
        items: impl Iterator<Item = Cow<'a, str>>,
    ) -> JsonObject {
        let (server, mut items) = (&engine.server, items.skip(self.start));
        let shown: Vec<_> = items.by_ref().take(server.page_size.unwrap_or(usize::MAX)).collect();
        let next = items.next().map(|_| Self { start: self.start + shown.len(), ..self });
        let result =
            JsonObject::default().with_some("nextCursor", next.map(|it| it.cursor(engine)));
        let is_public = server.has_public_lists && !server.hides_unusable && !self.varies;
        let result = with_cache_hints(result, server.list_ttl, is_public, self.revision);
        engine.completed(result, None, self.revision).with_list(self.list, &shown)
    }
}
