//! A value that is given is used or refused, never dropped, however serde represents its type.

use std::net::IpAddr;

use proptest::{
    collection::btree_map,
    prelude::{Strategy, prop_oneof},
    sample::select,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{properties::for_all, support::*};

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize, JsonSchema)]
        $item
    )*};
}

types! {
    #[serde(tag = "op")]
    enum Internal { Del { id: u32 }, Add { text: String, from: Option<IpAddr> }, Stop }
    #[serde(tag = "op", content = "with")]
    enum Adjacent { Del(u32), Add { text: String }, Stop }
    enum External { Del(u32), Add { text: String } }
    #[serde(untagged)]
    enum Untagged { Long { id: u32, text: String }, Short { id: u32 }, Other { from: IpAddr } }
    #[serde(tag = "kind")]
    enum Second { Stop { with: u32 }, Del }
    struct Pair { id: u32, from: IpAddr, text: Option<String> }
    struct Flat<T> { note: Option<String>, #[serde(flatten)] rest: T }
    struct Both<A, B> { #[serde(flatten)] first: A, #[serde(flatten)] second: B }
    #[serde(tag = "kind")]
    enum Around<T> { Del(T) }
}

macro_rules! echoes {
    ($($tool:ident: $type:ty,)*) => {
        struct Echoes;

        #[server]
        impl Echoes {$(
            #[tool]
            fn $tool(value: $type) -> String {
                json!(value).to_string()
            }
        )*}

        const TOOLS: &[&str] = &[$(stringify!($tool)),*];
    };
}

echoes! {
    internal: Internal,
    adjacent: Adjacent,
    external: External,
    untagged: Untagged,
    flat_internal: Flat<Internal>,
    flat_adjacent: Flat<Adjacent>,
    flat_external: Flat<External>,
    flat_untagged: Flat<Untagged>,
    optional_internal: Flat<Option<Internal>>,
    optional_adjacent: Flat<Option<Adjacent>>,
    optional_external: Flat<Option<External>>,
    optional_untagged: Flat<Option<Untagged>>,
    optional_struct: Flat<Option<Pair>>,
    two_enums: Both<Internal, Second>,
    two_optional_enums: Both<Option<Internal>, Option<Second>>,
    within_a_variant: Around<Flat<Option<Pair>>>,
}

fn holds(whole: &Value, part: &Value) -> bool {
    match part.as_object() {
        Some(members) => members.iter().all(|(name, it)| holds(&whole[name], it)),
        None => whole == part,
    }
}

fn objects() -> impl Strategy<Value = Value> {
    let member =
        |name: &'static str, values: Vec<Value>| select(values).prop_map(move |it| (name, it));
    let members = prop_oneof![
        3 => member("op", vec![json!("Del"), json!("Add"), json!("Stop")]),
        2 => member("kind", vec![json!("Del"), json!("Stop")]),
        3 => member("id", vec![json!(1), json!(1), json!(-1)]),
        2 => member("text", vec![json!("t")]),
        3 => member("from", vec![json!("::1"), json!("::1"), json!("nowhere")]),
        1 => member("note", vec![json!("n")]),
        1 => member("with", vec![json!(1), json!(-1), json!({ "text": "t" }), json!({ "text": "t", "id": 1 })]),
        1 => member("Del", vec![json!(1), json!(-1)]),
        1 => member("Add", vec![json!({ "text": "t" }), json!({})]),
    ];
    btree_map(0..9, members, 0..5).prop_map(|it| it.into_values().collect())
}

#[test]
fn a_value_that_is_given_is_used_or_refused() {
    let mut client = connect(Echoes, R4, &[]);
    let mut used = vec![0; TOOLS.len()];
    for_all(700, objects(), |value| {
        for (tool, used) in TOOLS.iter().zip(&mut used) {
            let response = client.call(tool, json!({ "value": value }));
            if response.is_ok() {
                let echo: Value = serde_json::from_str(&response.text()).unwrap();
                assert!(holds(&echo, &value), "{tool} made {echo} of {value}");
                *used += usize::from(value != json!({}));
            }
        }
    });
    assert!(used.iter().all(|it| *it > 0), "{used:?}");
}

#[test]
fn a_flattened_option_is_whole_or_absent() {
    let mut client = connect(Echoes, R4, &[]);
    let mut call = |tool, value: Value| client.call(tool, json!({ "value": value }));
    assert_fails_with(
        &call("optional_internal", json!({ "op": "Del", "id": -1 })),
        "`value.id`: expected at least 0",
    );
    assert_fails_with(&call("optional_struct", json!({ "id": 1 })), "`id` would be dropped");
    for (tool, value) in [
        ("optional_internal", json!({ "note": "n" })),
        ("optional_struct", json!({ "note": "n" })),
        ("optional_struct", json!({ "id": 1, "from": "::1" })),
        ("optional_untagged", json!({ "note": "n", "id": 1 })),
        ("two_optional_enums", json!({ "kind": "Del" })),
        ("within_a_variant", json!({ "kind": "Del", "note": "n" })),
    ] {
        assert!(holds(&serde_json::from_str(&call(tool, value.clone()).text()).unwrap(), &value));
    }
}
