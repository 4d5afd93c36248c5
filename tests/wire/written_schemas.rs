//! A keyword of a hand-written schema is enforced, or else stops the start.

use std::cell::RefCell;

use crate::support::*;

thread_local! {
    static SCHEMA: RefCell<Value> = const { RefCell::new(Value::Null) };
}

struct Written;

#[server]
impl Written {
    #[tool(schema = SCHEMA.with_borrow(Value::clone))]
    fn take(#[arg(flatten)] _arguments: Value) {}
}

fn of_member(member: Value) -> Value {
    json!({ "type": "object", "properties": { "value": member } })
}

fn refusal(schema: Value) -> String {
    SCHEMA.set(schema);
    Written::MANIFEST.saved().unwrap_err().to_string()
}

#[test]
fn keywords_of_either_draft_are_enforced() {
    macro_rules! cases {
        ($($tool:ident: $member:tt takes $good:tt refuses $bad:tt;)*) => {
            struct Cases;

            #[server]
            impl Cases {$(
                #[tool(schema = of_member(json!($member)))]
                fn $tool(#[arg(flatten)] _arguments: Value) {}
            )*}

            let mut client = connect(Cases, R4, &[]);
            $(
                let mut call = |value: Value| client.call(stringify!($tool), json!({ "value": value })).is_ok();
                assert_eq!((call(json!($good)), call(json!($bad))), (true, false), stringify!($tool));
            )*
        };
    }
    cases! {
        tuple: { "items": [{ "type": "boolean" }] } takes [true, 1] refuses [1];
        rest: { "items": [{}], "additionalItems": false } takes [1] refuses [1, 2];
        needs_names: { "dependencies": { "a": ["b"] } } takes { "a": 1, "b": 2 } refuses { "a": 1 };
        needs_schema: { "dependentSchemas": { "a": { "maxProperties": 1 } } } takes { "b": 1, "c": 2 } refuses { "a": 1, "b": 2 };
        decimal_count: { "maxItems": 2.0 } takes [1, 2] refuses [1, 2, 3];
        deep_constant: { "const": [{ "a": 1 }] } takes [{ "a": 1.0 }] refuses [{ "a": 2 }];
        both_lists: { "const": 1, "enum": [1, 2] } takes 1 refuses 2;
        unique: { "uniqueItems": true } takes [1, true] refuses [[1], [1.0]];
    }
}

#[test]
fn what_cannot_be_enforced_stops_the_start() {
    for (member, words) in [
        (json!({ "contains": {} }), "`contains` cannot be enforced"),
        (json!({ "maxItems": "2" }), r#"`maxItems` cannot be "2""#),
        (json!({ "minimum": 0, "exclusiveMinimum": true }), "`exclusiveMinimum` cannot be true"),
        (json!({ "$id": "inner", "items": { "$ref": "#" } }), "under an inner `$id`"),
        (json!("string"), "is not a schema"),
    ] {
        let refusal = refusal(of_member(member));
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn a_wrong_mirror_stops_the_start() {
    let mirrored = |kind, header| json!({ "type": kind, "x-mcp-header": header });
    let twice =
        json!({ "properties": { "a": mirrored("string", "Id"), "b": mirrored("integer", "ID") } });
    for (member, words) in [
        (mirrored("string", ""), "not the name of a header"),
        (mirrored("string", "A B"), "not the name of a header"),
        (mirrored("number", "A"), "needs a string, an integer or a boolean"),
        (json!({ "items": mirrored("string", "A") }), "`properties` alone lead to"),
        (twice, "given twice"),
    ] {
        let refusal = refusal(of_member(member));
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn an_argument_that_a_flattened_struct_would_drop_stops_the_start() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Other {
        other: Option<u8>,
    }
    struct Lossy;
    #[server]
    impl Lossy {
        #[tool(schema = of_member(json!({})))]
        fn take(#[arg(flatten)] Other { other }: Other) -> Option<u8> {
            other
        }
    }
    let refusal = Lossy::MANIFEST.saved().unwrap_err().to_string();
    assert!(refusal.contains("has `value`, but no parameter or field does"), "{refusal}");
}
