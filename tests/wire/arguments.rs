//! Input schemas, and arguments as models really send them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    /// Oldest first.
    Oldest,
    Newest,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Filter {
    format: String,
    limit: Option<u8>,
    order: Option<Order>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op")]
enum Expression {
    Number { value: i32 },
    Negate { inner: Box<Expression> },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Either {
    Count(u8),
    Word(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Step {
    note: String,
    #[serde(flatten)]
    expression: Expression,
}

pub struct Echo;

#[server]
impl Echo {
    #[tool]
    fn scalars(
        count: u32,
        size: Option<u64>,
        ratio: Option<f64>,
        flag: Option<bool>,
        text: Option<String>,
    ) -> String {
        json!([count, size, ratio, flag, text]).to_string()
    }

    #[tool]
    fn shapes(
        filter: Option<Filter>,
        tags: Option<Vec<String>>,
        gaps: Option<Vec<Option<i8>>>,
        scores: Option<BTreeMap<u8, f32>>,
        tree: Option<Tree>,
        expression: Option<Expression>,
        either: Option<Either>,
    ) -> String {
        json!([filter, tags, gaps, scores, tree, expression, either]).to_string()
    }

    #[tool]
    fn anything(value: Value) -> String {
        value.to_string()
    }

    #[tool]
    fn nothing() {}

    #[tool]
    fn ruled(
        #[arg(min = 1, max = 10, default = 5)] count: u8,
        #[arg(min_length = 2, max_length = 3, pattern = "^[a-zé]+$", default = "ab")] code: &str,
        #[arg(name = "dryRun", default)] dry_run: bool,
        #[arg(max_length = 1)] tags: Option<Vec<String>>,
    ) -> String {
        json!([count, code, dry_run, tags]).to_string()
    }

    #[tool]
    fn whole(#[arg(flatten)] filter: Filter, extra: Option<bool>) -> String {
        json!([filter, extra]).to_string()
    }

    #[tool]
    fn step(step: Step) -> String {
        json!(step).to_string()
    }

    #[tool(schema = json!({ "type": "object", "properties": { "n": { "type": "integer", "multipleOf": 2 } }, "required": ["n"], "additionalProperties": false }))]
    fn written(n: i64) -> i64 {
        n
    }

    #[prompt]
    fn review(lines: Option<u32>, order: Order, note: Option<String>) -> String {
        json!([lines, order, note]).to_string()
    }

    #[resource("item://{id}/{name}{?limit,order}")]
    fn item(id: u32, name: String, limit: Option<u8>, order: Option<Order>) -> String {
        json!([id, name, limit, order]).to_string()
    }

    #[resource("file:///{+path}")]
    fn file(path: String) -> String {
        path
    }

    #[resource("file:///docs/{name}.md")]
    fn doc(name: String) -> String {
        format!("doc {name}")
    }

    #[resource("raw://{+path}", any_path)]
    fn raw(path: String) -> String {
        path
    }
}

fn schema_of(tool: &str) -> Value {
    connect(Echo, R4, &[]).tools().into_iter().find(|it| it["name"] == tool).unwrap()["inputSchema"]
        .clone()
}

fn echoed(tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&connect(Echo, R4, &[]).call(tool, arguments).text()).unwrap()
}

fn refusal(tool: &str, arguments: Value) -> String {
    let failure = connect(Echo, R4, &[]).call(tool, arguments).failure().unwrap();
    failure.strip_prefix(&format!("invalid arguments for `{tool}`: ")).unwrap().into()
}

#[test]
fn schemas_take_the_form_that_every_host_accepts() {
    assert_eq!(
        schema_of("nothing"),
        json!({ "type": "object", "properties": {}, "additionalProperties": false })
    );
    assert_eq!(schema_of("anything")["properties"]["value"], json!({}));

    let scalars = schema_of("scalars");
    assert_eq!(scalars["required"], json!(["count"]));
    assert_eq!(
        scalars["properties"]["count"],
        json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
    );
    assert_eq!(scalars["properties"]["ratio"], json!({ "type": "number" }));
    assert_eq!(scalars["properties"]["text"], json!({ "type": "string" }));

    let shapes = schema_of("shapes");
    let filter = &shapes["properties"]["filter"];
    assert_eq!(
        (&filter["type"], &filter["properties"]["format"]),
        (&json!("object"), &json!({ "type": "string" }))
    );
    assert_eq!(
        filter["properties"]["order"],
        json!({ "type": "string", "enum": ["newest", "oldest"], "description": "`oldest`: Oldest first." })
    );
    assert_eq!(
        shapes["properties"]["tags"],
        json!({ "type": "array", "items": { "type": "string" } })
    );
    assert_eq!(
        shapes["properties"]["tree"]["properties"]["children"]["items"],
        json!({ "$ref": "#/$defs/Tree" })
    );
    assert_eq!(
        shapes["$defs"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["Tree", "Expression"]
    );
}

#[test]
fn a_call_needs_no_arguments_object() {
    let mut client = connect(Echo, R4, &[]);
    assert!(client.request("tools/call", json!({ "name": "nothing" })).is_ok());
    assert!(client.call("nothing", Value::Null).is_ok());
}

#[test]
fn near_misses_mean_what_clean_input_means() {
    let clean = json!([5, u64::MAX, 0.5, true, "5"]);
    assert_eq!(
        echoed(
            "scalars",
            json!({ "count": 5, "size": u64::MAX, "ratio": 0.5, "flag": true, "text": "5" })
        ),
        clean
    );
    assert_eq!(
        echoed(
            "scalars",
            json!({ "count": "5", "size": u64::MAX.to_string(), "ratio": "0.5", "flag": "true", "text": "5" })
        ),
        clean
    );
    assert_eq!(
        echoed("scalars", json!({ "count": 5.0, "size": null, "flag": "False", "text": "null" })),
        json!([5, null, null, false, "null"])
    );
    assert_eq!(echoed("anything", json!({ "value": "[1]" })), json!("[1]"));

    let sloppy = json!({
        "filter": r#"{"format": "true", "limit": "3", "order": null}"#,
        "tags": r#"["1"]"#,
        "gaps": [1.0, null, "2"],
        "scores": { "1": "0.5" },
        "expression": { "op": "Negate", "inner": { "op": "Number", "value": "4" } },
        "either": "7",
    });
    let expression = json!({ "op": "Negate", "inner": { "op": "Number", "value": 4 } });
    let filter = json!({ "format": "true", "limit": 3, "order": null });
    assert_eq!(
        echoed("shapes", sloppy),
        json!([filter, ["1"], [1, null, 2], { "1": 0.5 }, null, expression, "7"])
    );
}

#[test]
fn every_wrong_argument_is_named_at_once() {
    assert_eq!(
        refusal("scalars", json!({ "size": 5.5, "flga": true, "text": 5 })),
        "`size`: expected an integer or null, got 5.5; `flga`: unknown (did you mean `flag`?); \
         `text`: expected a string or null, got 5; `count`: missing, expected an integer"
    );
    assert_eq!(
        refusal(
            "shapes",
            json!({ "filter": { "format": "", "order": "olde", "limt": 1 }, "gaps": [1, 200] })
        ),
        "`filter.order`: expected \"newest\" or \"oldest\" or null, got \"olde\" (did you mean `oldest`?); \
         `filter.limt`: unknown (did you mean `limit`?); `gaps[1]`: expected at most 127, got 200"
    );
    assert_eq!(
        refusal("ruled", json!({ "dry_run": true })),
        "`dry_run`: unknown (did you mean `dryRun`?)"
    );
    assert!(refusal("scalars", json!({ "count": 1, "size": 1e19 })).starts_with("`size`"));
    assert!(
        refusal(
            "step",
            json!({ "step": { "note": "", "op": "Number", "value": 1, "dryRun": true } })
        )
        .starts_with("`step.dryRun`: unknown")
    );
    assert!(
        refusal("step", json!({ "step": { "note": "", "op": "Number", "value": 1, "inner": {} } }))
            .starts_with("`step.inner`: unknown")
    );
}

#[test]
fn wrong_arguments_get_the_error_of_their_revision() {
    for revision in Revision::ALL {
        let mut client = connect(Echo, revision, &[]);
        let tool = client.call("scalars", json!({}));
        assert_fails_with(&tool, "`count`: missing");
        assert_eq!(tool.error_code(), (revision < R4).then_some(-32602));
        assert_eq!(client.prompt("review", json!({})).error_code(), Some(-32602));
    }
}

#[test]
fn rules_are_published_and_enforced() {
    assert_eq!(
        schema_of("ruled")["properties"]["count"],
        json!({ "type": "integer", "minimum": 1, "maximum": 10, "default": 5 })
    );
    assert_eq!(schema_of("ruled").get("required"), None);
    assert_eq!(echoed("ruled", json!({ "count": null })), json!([5, "ab", false, null]));
    assert_eq!(
        echoed("ruled", json!({ "count": 10, "code": "ééé", "dryRun": true, "tags": null })),
        json!([10, "ééé", true, null])
    );
    assert_eq!(
        refusal("ruled", json!({ "count": 0, "code": "A1", "tags": ["a", "b"] })),
        "`count`: expected at least 1, got 0; `code`: expected text matching ^[a-zé]+$, got \"A1\"; `tags`: expected at most 1 items, got 2"
    );
}

#[test]
fn a_struct_or_a_written_schema_can_be_the_arguments() {
    assert_eq!(schema_of("whole")["required"], json!(["format"]));
    assert_eq!(
        echoed("whole", json!({ "format": "md", "limit": "2", "extra": true })),
        json!([{ "format": "md", "limit": 2, "order": null }, true])
    );
    assert_eq!(
        refusal("whole", json!({ "format": "md", "other": 1 })),
        "`other`: unknown (did you mean `order`?)"
    );
    assert_eq!(echoed("written", json!({ "n": "4" })), 4);
    assert_eq!(refusal("written", json!({ "n": 3 })), "`n`: expected a multiple of 2, got 3");
}

#[test]
fn a_reference_may_be_escaped_at_any_step() {
    struct Escaped;

    #[server]
    impl Escaped {
        #[tool(schema = json!({
            "type": "object",
            "a/b~": { "c/d": { "type": "integer", "maximum": 5 } },
            "properties": { "n": { "$ref": "#/a~1b~0/c~1d" }, "inner": { "$ref": "%23" } },
            "additionalProperties": false,
        }))]
        fn take(_n: Option<i64>, _inner: Option<Value>) {}
    }

    let mut client = connect(Escaped, R4, &[]);
    assert!(client.call("take", json!({ "n": 5, "inner": { "n": 5 } })).is_ok());
    assert_fails_with(&client.call("take", json!({ "inner": { "n": 6 } })), "at most 5");
}

#[test]
fn a_rule_that_cannot_be_enforced_stops_the_server() {
    #[derive(Deserialize, JsonSchema)]
    struct Words(String);
    struct Misruled;
    #[server]
    impl Misruled {
        #[tool]
        fn find(#[arg(min = 1)] text: Words) -> String {
            text.0
        }
    }
    struct Misdefaulted;
    #[server]
    impl Misdefaulted {
        #[tool]
        fn find(#[arg(min = 1, default = 0)] _count: u8) {}
    }
    assert!(
        Misruled::MANIFEST
            .saved()
            .unwrap_err()
            .to_string()
            .starts_with("tool `find`: argument `text`: `min = 1` does not suit")
    );
    assert!(
        Misdefaulted::MANIFEST.saved().unwrap_err().to_string().contains("its default is wrong")
    );
}

#[test]
fn a_prompts_text_arguments_are_typed() {
    let mut client = connect(Echo, R4, &[]);
    assert_eq!(
        client.prompt("review", json!({ "lines": "12", "order": "oldest" })).text(),
        r#"[12,"oldest",null]"#
    );
    assert_eq!(
        client.prompt("review", json!({ "lines": "", "order": "oldest", "note": "" })).text(),
        r#"[null,"oldest",""]"#
    );
}

#[test]
fn template_variables_are_decoded_and_typed() {
    let mut client = connect(Echo, R4, &[]);
    assert_eq!(client.read("item://7/caf%C3%A9%20a+b").text(), r#"[7,"café a+b",null,null]"#);
    assert_eq!(client.read("item://7/x?order=newest&limit=3").text(), r#"[7,"x",3,"newest"]"#);
    assert_eq!(client.read("file:///src/a.rs").text(), "src/a.rs");
    assert_eq!(client.read("file:///docs/a.b.md").text(), "doc a.b");
    for (uri, words) in [
        ("item://x/y", "`id`"),
        ("item://7/%FF", "UTF-8"),
        ("item://7/x?limt=1", "`limit`"),
        ("item://7/x?limit=1&limit=2", "twice"),
    ] {
        assert_eq!(client.read(uri).error_code(), Some(-32602));
        assert_fails_with(&client.read(uri), words);
    }
    assert_eq!(client.read("item://7/a/b").error_code(), Some(-32002));
}

#[test]
fn a_variable_cannot_escape_its_folder_unless_the_handler_opts_out() {
    let mut client = connect(Echo, R4, &[]);
    for path in
        ["../a", "a/../../b", "%2e%2e%2fa", "..%5Ca", "/etc/passwd", "%2Fetc", "C:%5Ca", "a%00b"]
    {
        assert_fails_with(&client.read(&format!("file:///{path}")), "not allowed");
        assert!(client.read(&format!("raw://{path}")).is_ok());
    }
    assert_eq!(client.read("file:///a..b/...").text(), "a..b/...");
}

#[test]
fn members_that_serde_would_drop_and_wrong_formats_are_refused() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Shadowed {
        Short { a: u8 },
        Long { a: u8, b: u8 },
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    #[serde(untagged, deny_unknown_fields)]
    enum Strict {
        Short { a: u8 },
        Long { a: u8, b: u8 },
    }
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Contact(#[schemars(email)] String);
    struct Picky;
    #[server]
    impl Picky {
        #[tool]
        fn take(
            shadowed: Option<Shadowed>,
            strict: Option<Strict>,
            contact: Option<Contact>,
            path: Option<&std::path::Path>,
        ) -> String {
            json!([shadowed, strict, contact, path]).to_string()
        }
    }
    let (mut client, long) = (connect(Picky, R4, &[]), json!({ "a": 1, "b": 2 }));
    assert_fails_with(&client.call("take", json!({ "shadowed": long })), "would drop members");
    assert_fails_with(
        &client.call("take", json!({ "contact": "nobody" })),
        "expected an email address",
    );
    let fine = json!({ "shadowed": { "a": 1 }, "strict": long, "contact": "a@b.c", "path": "x" });
    assert_eq!(
        client.call("take", fine).text(),
        json!([{ "a": 1 }, long, "a@b.c", "x"]).to_string()
    );
    assert!(!json!(client.tools()).to_string().contains("x-"));
}

#[test]
fn the_most_specific_template_wins_wherever_its_fixed_text_is() {
    struct Routed;

    #[server]
    impl Routed {
        #[resource("db:{+rest}")]
        fn any(rest: &str) -> String {
            format!("any {rest}")
        }

        #[resource("db:x/{owner}/rows/{id}")]
        fn middle(owner: &str, id: &str) -> String {
            format!("middle {owner} {id}")
        }

        #[resource("db:x/{owner}/{table}/latest{?limit}")]
        fn end(owner: &str, table: &str, limit: Option<u8>) -> String {
            format!("end {owner} {table} {limit:?}")
        }

        #[resource("db:x/{owner}/v{version}.json")]
        fn within(owner: &str, version: u8) -> String {
            format!("within {owner} {version}")
        }
    }

    let mut client = connect(Routed, R4, &[]);
    for (uri, expected) in [
        ("db:x/ada/rows/7", "middle ada 7"),
        ("db:x/ada/rows/latest", "end ada rows None"),
        ("db:x/ada/rows/latest?limit=3", "end ada rows Some(3)"),
        ("db:x/rows/v2.json", "within rows 2"),
        ("db:x/latest/rows", "any x/latest/rows"),
    ] {
        assert_eq!(client.read(uri).text(), expected);
    }
}
