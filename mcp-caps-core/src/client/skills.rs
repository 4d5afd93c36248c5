//! A server's skills. Nothing is fetched before it is asked for, and nothing is given unverified.

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::model::{ReadResourceRequestParams, ResourceContents, Skill, SkillResources};
use serde_json::{Value, json};

use super::{
    ClientError,
    guards::{Pending, Skills},
};
use crate::{handler::Negotiated, manifest::skill_digest};

impl<State> Skills<State> {
    /// Every skill, from all pages, with its frontmatter and the digest of each file.
    pub fn list(&self) -> Pending<'_, Vec<Skill>>
    where
        State: Negotiated<Skills>,
    {
        let link = &self.link;
        Box::pin(async move { Ok(link.service.list_all_skills().await?) })
    }

    /// One file of `skill`, such as `skill.uri`, if it is what that entry promised.
    pub fn read<'a>(&'a self, skill: &'a Skill, uri: &'a str) -> Pending<'a, Vec<u8>>
    where
        State: Negotiated<Skills>,
    {
        let (link, unverified) = (&self.link, |why| ClientError::Unverified(uri.into(), why));
        Box::pin(async move {
            let SkillResources::Files(files) = &skill.resources else {
                return Err(unverified("its skill has no digests"));
            };
            let listed = files
                .iter()
                .find(|it| it.uri == uri)
                .ok_or_else(|| unverified("its skill does not list it"))?;
            let bytes = match link
                .service
                .read_resource(ReadResourceRequestParams::new(uri))
                .await?
                .contents
                .into_iter()
                .next()
            {
                Some(ResourceContents::TextResourceContents { text, .. }) => text.into_bytes(),
                Some(ResourceContents::BlobResourceContents { blob, .. }) => {
                    BASE64_STANDARD.decode(blob).map_err(|_| unverified("it is not base64"))?
                }
                _ => return Err(unverified("it has no contents")),
            };
            (bytes.len() as u64 == listed.size).ok_or_else(|| unverified("its size differs"))?;
            (skill_digest(&bytes) == listed.digest)
                .ok_or_else(|| unverified("its digest differs"))?;
            (uri != skill.uri || frontmatter(&bytes) == Some(json!(skill.frontmatter)))
                .ok_or_else(|| unverified("its frontmatter differs"))?;
            Ok(bytes)
        })
    }
}

fn frontmatter(file: &[u8]) -> Option<Value> {
    let (yaml, _) = str::from_utf8(file)
        .ok()?
        .trim_start_matches('\u{feff}')
        .strip_prefix("---")?
        .split_once("\n---")?;
    yaml_serde::from_str(&format!("{yaml}\n")).ok()
}
