//! A tool for each kind of argument and result. Real hosts are tested against it.

use std::{collections::BTreeMap, net::IpAddr, process::ExitCode};

use mcp_caps::{prelude::*, serde_json::Value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
    Green,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Pen {
    colour: Colour,
    width: Option<f32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Edit {
    Add { text: String },
    Remove { line: u32 },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Outline {
    title: String,
    parts: Vec<Outline>,
}

struct Kinds;

#[server(name = "desk")]
impl Kinds {
    #[tool(read_only)]
    fn text(text: &str) -> &str {
        text
    }

    #[tool(read_only)]
    fn integer(left: i64, #[arg(default = 1000)] right: i64) -> i64 {
        left.saturating_add(right)
    }

    #[tool(read_only)]
    fn fraction(value: f32) -> f32 {
        value / 2.0
    }

    #[tool(read_only)]
    fn truth(value: bool) -> bool {
        !value
    }

    #[tool(read_only)]
    fn list(mut words: Vec<String>) -> Vec<String> {
        words.sort();
        words
    }

    #[tool(read_only)]
    fn pair(at: (u32, u32)) -> (u32, u32) {
        (at.1, at.0)
    }

    #[tool(read_only)]
    fn map(counts: BTreeMap<String, u32>) -> BTreeMap<u32, String> {
        counts.into_iter().map(|(name, count)| (count, name)).collect()
    }

    #[tool(read_only)]
    fn record(pen: Pen) -> Pen {
        pen
    }

    #[tool(read_only)]
    fn choice(colour: Colour) -> Colour {
        colour
    }

    #[tool(read_only)]
    fn variant(#[arg(flatten)] edit: Edit) -> Edit {
        edit
    }

    #[tool(read_only)]
    fn recursive(outline: Outline) -> Vec<Outline> {
        outline.parts
    }

    #[tool(read_only)]
    fn optional(limit: Option<u8>, from: Option<IpAddr>) -> Option<String> {
        from.map(|from| format!("{from} with limit {limit:?}"))
    }

    #[tool(read_only)]
    fn anything(value: Value) -> Value {
        value
    }

    #[tool(read_only)]
    fn bytes(text: String) -> Vec<u8> {
        text.into_bytes()
    }

    #[tool(read_only)]
    fn nothing() {}

    #[tool(read_only)]
    fn contents() -> Vec<Content> {
        vec![Content::text("the first part"), Content::text("the second part")]
    }

    #[tool(read_only)]
    fn worded() -> Reply<Pen> {
        Reply::new(Pen { colour: Colour::Green, width: None }).text("a green pen")
    }

    #[tool(read_only)]
    fn failing() -> Result<u32> {
        bail!("the well is dry")
    }
}

fn main() -> ExitCode {
    mcp_caps::run(Kinds)
}
