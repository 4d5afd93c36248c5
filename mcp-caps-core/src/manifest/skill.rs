use sha2::{Digest, Sha256};

/// One file of a skill, as the option `skills` embeds it.
#[doc(hidden)]
pub struct SkillFile {
    pub bytes: &'static [u8],
    /// As JSON. Empty unless this is a `SKILL.md`.
    pub frontmatter: &'static str,
}

impl SkillFile {
    pub(crate) fn is_entry(&self) -> bool {
        !self.frontmatter.is_empty()
    }
}

/// As the skills extension writes it.
pub(crate) fn skill_digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold("sha256:".into(), |text, byte| text + &format!("{byte:02x}"))
}
