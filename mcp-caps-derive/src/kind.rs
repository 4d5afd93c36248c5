//! The four attributes that make a handler, and the options of each.

use crate::options::{Known, Takes::*};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Tool,
    Resource,
    Prompt,
    Background,
}

const CALLABLE: &Known = &[
    ("name", Text),
    ("title", Value),
    ("icon", Values),
    ("meta", Value),
    ("replay", Flag),
    ("disabled", Flag),
    ("timeout_secs", Value),
];
const TOOL: &Known = &[
    ("read_only", Flag),
    ("destructive", Flag),
    ("idempotent", Flag),
    ("open_world", Flag),
    ("schema", Value),
    ("app", Text),
    ("manual_task", Flag),
    ("confirm", Text),
    ("list", Value),
];
const RESOURCE: &Known = &[
    ("mime", Value),
    ("list", Value),
    ("subscribe", Value),
    ("any_path", Flag),
    ("cache_secs", Value),
    ("cache_public", Flag),
    ("audience", Text),
    ("priority", Value),
];

impl Kind {
    const ALL: [Self; 4] = [Self::Tool, Self::Resource, Self::Prompt, Self::Background];

    pub fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::Background => "background",
        }
    }

    pub fn of_attribute(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.attribute() == name)
    }

    pub fn options(self) -> [&'static Known; 3] {
        let everywhere: &Known = &[("crate", Value)];
        match self {
            Self::Tool => [CALLABLE, TOOL, everywhere],
            Self::Resource => [CALLABLE, RESOURCE, everywhere],
            Self::Prompt => [CALLABLE, &[], everywhere],
            Self::Background => [&[], &[], everywhere],
        }
    }
}
