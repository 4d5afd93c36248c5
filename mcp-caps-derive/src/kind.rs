//! The attributes that make a handler, and the options of each.

use crate::options::{Known, Takes::*};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Tool,
    Resource,
    Prompt,
    Background,
    Method,
    Notification,
}

const CALLABLE: &Known = &[
    ("name", Text),
    ("title", Value),
    ("icon", Sources),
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
    ("size", Value),
    ("modified", Value),
];

impl Kind {
    const ALL: [Self; 6] = [
        Self::Tool,
        Self::Resource,
        Self::Prompt,
        Self::Background,
        Self::Method,
        Self::Notification,
    ];

    pub fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
            Self::Background => "background",
            Self::Method => "method",
            Self::Notification => "notification",
        }
    }

    /// What the string before its options is, if it takes one, and an example.
    pub fn address(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Resource => Some(("URI", "note://{name}")),
            Self::Method | Self::Notification => Some(("name", "com.example/search")),
            Self::Tool | Self::Prompt | Self::Background => None,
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
            Self::Method => [&[("replay", Flag), ("timeout_secs", Value)], &[], everywhere],
            Self::Notification => [&[("timeout_secs", Value)], &[], everywhere],
        }
    }
}
