use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use serde_json::json;

use super::entry::Entry;
use crate::{
    manifest::{SkillFile, skill_digest},
    uri::normal_form,
    wire::json_text,
};

/// Every file by the normal form of its URI, each with its skill's entry once that is needed.
pub(super) struct SkillIndex(
    pub(super) BTreeMap<String, (Arc<Entry>, &'static SkillFile, OnceLock<String>)>,
);

impl SkillIndex {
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
    pub(super) fn within<'a>(
        &'a self,
        folder: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a Entry, &'static SkillFile)> {
        let after = self.0.range(folder.to_owned()..);
        after.map_while(move |(uri, (entry, file, _))| {
            Some((uri.strip_prefix(folder)?, &**entry, *file))
        })
    }

    /// The skill whose `SKILL.md` is at `uri`, as JSON.
    pub(super) fn entry(&self, uri: &str) -> Option<(&Entry, &str)> {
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
