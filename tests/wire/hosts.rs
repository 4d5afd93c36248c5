//! What real hosts need of a listing and a result, and what they add to a call.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op")]
enum Change {
    /// Adds a row.
    Add {
        table: String,
        text: String,
    },
    Del {
        table: String,
        id: u32,
        soft: Option<bool>,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("additionalProperties" = true))]
struct Lenient {
    name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Page {
    size: Option<u8>,
}

#[derive(Serialize, JsonSchema)]
struct Tree(Vec<Tree>);

struct Desk;

#[server]
impl Desk {
    #[tool]
    fn plot(at: (u32, u32), label: Option<(String, bool)>) -> (u32, Option<String>) {
        (at.0, label.map(|it| it.0))
    }

    #[tool(title = "Wipe a table")]
    fn wipe(#[arg(alias = "name", alias = "tbl")] table: String, dry_run: Option<bool>) -> String {
        format!("{table} {dry_run:?}")
    }

    #[tool]
    fn declares(#[arg(name = "toolCallId")] id: String) -> String {
        id
    }

    #[tool]
    fn everything(#[arg(flatten)] arguments: Value) -> Value {
        arguments
    }

    #[tool]
    fn lenient(item: Lenient) -> String {
        item.name
    }

    #[tool]
    fn filter(
        active: Option<bool>,
        #[arg(default = 5)] limit: u8,
        text: Option<String>,
        #[arg(min_length = 1)] word: Option<String>,
        from: Option<IpAddr>,
        page: Option<Page>,
    ) -> String {
        json!({ "got": [active, limit, text, word, from, page] }).to_string()
    }

    #[tool]
    fn change(#[arg(flatten)] change: Change) -> Change {
        change
    }

    #[tool]
    fn list() -> Vec<u32> {
        vec![1, 2]
    }

    #[tool]
    fn number() -> f32 {
        0.1
    }

    #[tool]
    fn nothing() -> Option<Page> {
        None
    }

    #[tool]
    fn tree() -> Tree {
        Tree(vec![Tree(Vec::new())])
    }

    #[tool]
    fn say(text: String) -> String {
        text
    }
}

fn listed(revision: Revision, tool: &str) -> Value {
    connect(Desk, revision, &[]).tools().into_iter().find(|it| it["name"] == tool).unwrap()
}

fn call(tool: &str, arguments: Value) -> Response {
    connect(Desk, R4, &[]).call(tool, arguments)
}

#[test]
fn every_list_has_items_that_fit() {
    let plot = listed(R5, "plot");
    let arguments = &plot["inputSchema"]["properties"];
    assert_eq!(
        arguments["at"]["items"],
        json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
    );
    assert_eq!(
        arguments["label"]["items"],
        json!({ "anyOf": [{ "type": "string" }, { "type": "boolean" }] })
    );
    assert!(plot["outputSchema"]["items"]["anyOf"].is_array());
    assert_eq!(call("plot", json!({ "at": [1, 2], "label": ["a", true] })).text(), r#"[1,"a"]"#);
    assert_fails_with(&call("plot", json!({ "at": [1, 2], "label": [true, "a"] })), "`label[0]`");
}

#[test]
fn what_a_host_adds_is_dropped_and_what_a_model_invents_is_refused() {
    let wipe = |more: Value| {
        let mut arguments = json!({ "table": "t" });
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        connect(Server::new(Desk).ignore_arguments(["traceId"]), R4, &[]).call("wipe", arguments)
    };
    for added in [
        json!({ "wait_for_previous": true }),
        json!({ "_sessionID": "s", "_meta": {} }),
        json!({ "toolCallId": "c", "tool": "wipe", "action": "sendMessage" }),
        json!({ "traceId": 7 }),
    ] {
        assert_eq!(wipe(added).text(), "t None");
    }
    for name in ["_dry_run", "_dryRun", "_dry_rnu", "_tbl", "action", "force"] {
        assert_fails_with(&wipe(json!({ name: true })), &format!("`{name}`: unknown"));
    }
    let added = json!({ "toolCallId": "c", "_sessionID": "s" });
    assert_eq!(call("plot", json!({ "at": [1, 2], "_t": 0 })).text(), "[1,null]");
    assert_eq!(call("declares", added.clone()).text(), "c");
    assert_eq!(call("everything", added.clone()).text(), added.to_string());
}

#[test]
fn an_argument_can_be_given_under_a_former_name() {
    for arguments in [
        json!({ "name": "t" }),
        json!({ "tbl": "t", "table": null }),
        json!({ "tbl": "t", "table": "t" }),
        json!({ "tbl": "", "table": "t" }),
    ] {
        assert_eq!(call("wipe", arguments).text(), "t None");
    }
    assert_fails_with(&call("wipe", json!({ "name": "a", "table": "b" })), "give only one");
    assert_eq!(
        listed(R4, "wipe")["inputSchema"]["properties"]["table"],
        json!({ "type": "string" })
    );
}

#[test]
fn a_renaming_breaks_clients_only_without_its_alias() {
    struct Before;
    #[server(name = "desk")]
    impl Before {
        #[tool]
        fn wipe(_name: String) {}
    }
    struct After;
    #[server(name = "desk")]
    impl After {
        #[tool]
        fn wipe(#[arg(alias = "name")] _table: String) {}
    }
    struct Later;
    #[server(name = "desk")]
    impl Later {
        #[tool]
        fn wipe(_table: String) {}
    }
    let [before, after, later] =
        [Before::MANIFEST, After::MANIFEST, Later::MANIFEST].map(|it| it.saved().unwrap());
    let renaming = after.changes_since(&before);
    assert!(
        !renaming.is_breaking() && renaming.to_string().contains("`name` is now named `table`")
    );
    assert!(
        later.changes_since(&after).is_breaking() && later.changes_since(&before).is_breaking()
    );
}

#[test]
fn a_type_can_accept_unknown_members() {
    assert_eq!(call("lenient", json!({ "item": { "name": "a", "colour": "red" } })).text(), "a");
    assert_fails_with(
        &call("lenient", json!({ "item": { "name": "a" }, "colour": "red" })),
        "unknown",
    );
}

#[test]
fn empty_text_is_absent_wherever_it_cannot_be_a_value() {
    let empty = json!({ "active": "", "limit": "", "text": "", "word": "", "from": "", "page": { "size": "" } });
    let got = json!({ "got": [null, 5, "", null, null, { "size": null }] });
    assert_eq!(call("filter", empty).text(), got.to_string());
    assert_fails_with(&call("plot", json!({ "at": "" })), "`at`: expected a list");
}

#[test]
fn a_flattened_enum_is_one_plain_object_and_calls_are_held_to_the_variant() {
    let schema = listed(R4, "change")["inputSchema"].take();
    let keywords: Vec<_> = schema.as_object().unwrap().keys().collect();
    assert_eq!(keywords, ["type", "properties", "additionalProperties", "required"]);
    assert_eq!(schema["required"], json!(["op", "table"]));
    assert_eq!(schema["properties"]["id"]["type"], "integer");
    let description = "\"Add\" takes `table`, `text`. Adds a row.\n\"Del\" takes `table`, `id`, `soft` (optional).";
    assert_eq!(
        schema["properties"]["op"],
        json!({ "type": "string", "enum": ["Add", "Del"], "description": description })
    );
    assert!(
        call("change", json!({ "op": "Del", "table": "t", "id": 1, "wait_for_previous": true }))
            .is_ok()
    );
    for (blank, text) in [
        (
            json!({ "op": "Add", "table": "t", "text": "", "id": "", "soft": null }),
            r#"{"op":"Add","table":"t","text":""}"#,
        ),
        (
            json!({ "op": "Del", "table": "t", "text": "", "id": 1 }),
            r#"{"op":"Del","table":"t","id":1,"soft":null}"#,
        ),
    ] {
        assert_eq!(call("change", blank).text(), text);
    }
    assert_fails_with(&call("change", json!({ "op": "Del", "table": "t" })), "`id`: missing");
    assert_fails_with(
        &call("change", json!({ "op": "Add", "table": "t", "text": "", "id": 1 })),
        "`id`: unknown",
    );
}

#[test]
fn a_tool_with_no_doc_comment_is_described_by_its_title_or_its_name() {
    assert_eq!(
        ["wipe", "plot"].map(|it| listed(R1, it)["description"].take()),
        ["Wipe a table", "plot"]
    );
}

#[test]
fn output_that_is_no_object_is_wrapped_where_it_must_be_one() {
    for (tool, text, value) in [
        ("list", "[1,2]", json!([1, 2])),
        ("number", "0.1", json!(0.1)),
        ("nothing", "", json!(null)),
        ("tree", "[[]]", json!([[]])),
    ] {
        for revision in Revision::ALL {
            let response = connect(Desk, revision, &[]).call(tool, json!({}));
            let expected = match revision {
                R3 | R4 => Some(json!({ "result": value })),
                R5 if tool != "number" => Some(value.clone()),
                _ => None,
            };
            assert_eq!(response.text(), text);
            assert_eq!(
                response.result().get("structuredContent"),
                expected.as_ref(),
                "{tool} {revision}"
            );
            let listed = listed(revision, tool);
            let fits = listed
                .get("outputSchema")
                .zip(expected.as_ref())
                .map(|it| jsonschema::is_valid(it.0, it.1));
            assert_eq!(
                (fits, listed.get("outputSchema").is_some()),
                (expected.as_ref().map(|_| true), expected.is_some())
            );
        }
    }
}

#[test]
fn text_is_wrapped_only_if_it_parses_as_json_that_is_no_object() {
    for (text, is_wrapped) in [
        ("42", true),
        (" [1]\n", true),
        ("null", true),
        ("\"a\"", true),
        ("{}", false),
        ("42 cats", false),
        ("", false),
    ] {
        for (revision, is_wrapped) in [(R2, false), (R3, is_wrapped), (R4, is_wrapped), (R5, false)]
        {
            let response = connect(Desk, revision, &[]).call("say", json!({ "text": text }));
            let expected = is_wrapped.then(|| json!({ "result": text }));
            assert_eq!(
                (response.text(), response.result().get("structuredContent")),
                (text.into(), expected.as_ref())
            );
        }
    }
    assert_eq!(listed(R4, "say").get("outputSchema"), None);
}
