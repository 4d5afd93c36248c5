//! Saved searches from a file, each a tool of its own.

use std::{path::PathBuf, sync::RwLock};

use mcp_caps::{ToolSpec, prelude::*, serde_json};

#[derive(Clone, PartialEq, serde::Deserialize)]
pub struct Report {
    name: String,
    description: String,
    pub words: String,
}

pub struct Reports {
    file: PathBuf,
    loaded: RwLock<Vec<Report>>,
}

impl Reports {
    pub fn from(file: impl Into<PathBuf>) -> Result<Self> {
        let reports = Self { file: file.into(), loaded: RwLock::default() };
        reports.reload().map(|_| reports)
    }

    /// Gives whether they have changed.
    pub fn reload(&self) -> Result<bool> {
        let new: Vec<Report> =
            serde_json::from_slice(&std::fs::read(&self.file).context("cannot read the reports")?)?;
        Ok(std::mem::replace(&mut *self.loaded.write().unwrap(), new.clone()) != new)
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let schema = json!({ "type": "object", "additionalProperties": false });
        self.loaded
            .read()
            .unwrap()
            .iter()
            .map(|it| ToolSpec::new(&it.name, &it.description, schema.clone()))
            .collect()
    }

    pub fn named(&self, name: &str) -> Option<Report> {
        self.loaded.read().unwrap().iter().find(|it| it.name == name).cloned()
    }
}
