use std::{io::Write, path::PathBuf};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};
use mcp_caps::prelude::*;

pub struct Notes {
    folder: PathBuf,
}

/// Keeps short notes in Markdown.
#[server(name = "notes")]
impl Notes {
    /// Add a new note.
    #[tool(destructive = false)]
    fn add(
        &self,
        /// Name of the note.
        name: &str,
        /// Its text, in Markdown.
        text: &str,
    ) -> Result<()> {
        let mut file = (self
            .open()?
            .open_with(file_name(name)?, OpenOptions::new().write(true).create_new(true)))
        .with_context(|| format!("cannot add {name}"))?;
        Ok(file.write_all(text.as_bytes())?)
    }

    /// Summarise a note.
    #[tool(read_only)]
    async fn summarize(
        &self,
        /// Name of the note.
        name: String,
        llm: &Maybe<Sampling>,
    ) -> Result<String> {
        let text = self.read(&name)?;
        match llm.check() {
            Some(llm) => llm.complete(format!("Summarise: {text}")).await,
            None => Ok(text.lines().next().unwrap_or_default().to_owned()),
        }
    }

    /// Delete a note.
    #[tool(destructive)]
    async fn delete(
        &self,
        /// Name of the note.
        name: String,
        user: &Elicitation,
    ) -> Result<()> {
        self.read(&name)?;
        user.confirm(format!("Delete {name}?")).await?;
        Ok(self.open()?.remove_file(file_name(&name)?)?)
    }

    /// List the names of all notes.
    #[tool(read_only)]
    fn list(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in self.open()?.entries()? {
            names
                .extend(entry?.file_name().to_string_lossy().strip_suffix(".md").map(String::from));
        }
        names.sort();
        Ok(names)
    }

    /// One note.
    #[resource("note://{name}", mime = "text/markdown", list = Self::list)]
    fn note(&self, #[arg(complete = Self::names_from)] name: String) -> Result<String> {
        self.read(&name)
    }
}

impl Notes {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Every path goes through this handle, which no name and no link can escape.
    fn open(&self) -> Result<Dir> {
        std::fs::create_dir_all(&self.folder).context("cannot make the notes folder")?;
        Ok(Dir::open_ambient_dir(&self.folder, ambient_authority())?)
    }

    fn read(&self, name: &str) -> Result<String> {
        self.open()?.read_to_string(file_name(name)?).with_context(|| format!("cannot read {name}"))
    }

    fn names_from(&self, typed: &str) -> Result<Vec<String>> {
        Ok(self.list()?.into_iter().filter(|name| name.starts_with(typed)).collect())
    }
}

fn file_name(name: &str) -> Result<String> {
    if name.is_empty() || name.contains(['/', '\\']) {
        return Err(Error::invalid_arguments("a note's name cannot be empty or hold a slash"));
    }
    Ok(format!("{name}.md"))
}
