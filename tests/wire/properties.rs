//! Properties, from a fixed seed.

use std::cell::RefCell;

use mcp_caps::{Declaration, Instance, manifest::SavedManifest, negotiate};
use proptest::{
    collection::{btree_map, vec},
    prelude::{Just, Strategy, any, prop_oneof},
    sample::{Index, select, subsequence},
    strategy::{BoxedStrategy, Union},
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::{
    arguments::Echo,
    asking::{EVERYTHING, Steps},
    retries::first_round,
    support::*,
};

pub fn for_all<T: std::fmt::Debug>(
    cases: u32,
    strategy: impl Strategy<Value = T>,
    test: impl FnMut(T),
) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let test = RefCell::new(test);
    let run = |value| {
        test.borrow_mut()(value);
        Ok(())
    };
    TestRunner::new(config).run(&strategy, run).unwrap();
}

fn revisions() -> impl Strategy<Value = Revision> {
    select(Revision::ALL.to_vec())
}

/// Objects over the protocol's own keys, with every kind of value in every place.
fn declarations() -> impl Strategy<Value = Value> {
    let object = |keys: &[&'static str], values: BoxedStrategy<Value>| {
        btree_map(select(keys.to_vec()), values, 0..4).prop_map(|it| json!(it))
    };
    let leaves = || {
        select(vec![
            json!({}),
            json!({}),
            json!(true),
            json!(false),
            json!(null),
            json!(1),
            json!([]),
        ])
        .boxed()
    };
    let flags = [
        "listChanged",
        "tools",
        "context",
        "form",
        "url",
        "other",
        "io.modelcontextprotocol/tasks",
    ];
    object(
        &["roots", "sampling", "elicitation", "extensions"],
        prop_oneof![leaves(), object(&flags, leaves())].boxed(),
    )
}

#[test]
fn what_is_granted_was_declared_and_exists_in_the_revision() {
    let is_on = |value: &Value| value.is_object() || *value == true;
    for_all(2000, (revisions(), declarations()), |(revision, declared)| {
        for capability in negotiate(revision, Declaration::from_json(&declared)).iter() {
            let (sampling, elicitation) = (&declared["sampling"], &declared["elicitation"]);
            let is_allowed = match capability {
                Capability::Roots => is_on(&declared["roots"]),
                Capability::RootsListChanged => {
                    declared["roots"]["listChanged"] == true && revision <= R4
                }
                Capability::Sampling => is_on(sampling),
                Capability::SamplingTools => is_on(&sampling["tools"]) && revision >= R4,
                Capability::SamplingContext => {
                    is_on(&sampling["context"]) || is_on(sampling) && revision <= R3
                }
                Capability::Elicitation if revision == R3 => is_on(elicitation),
                Capability::Elicitation => {
                    revision > R3
                        && (is_on(&elicitation["form"])
                            || is_on(elicitation) && !is_on(&elicitation["url"]))
                }
                Capability::UrlElicitation => is_on(&elicitation["url"]) && revision >= R4,
                Capability::Tasks => {
                    is_on(&declared["extensions"]["io.modelcontextprotocol/tasks"])
                        && revision == R5
                }
                _ => false,
            };
            assert!(is_allowed, "{capability}");
        }
    });
}

struct Greedy;

#[server]
impl Greedy {
    #[tool]
    async fn all(
        llm: &Maybe<Sampling>,
        context: &Maybe<SamplingContext>,
        user: &Maybe<Elicitation>,
        page: &Maybe<UrlElicitation>,
        roots: &Maybe<Roots>,
        _: &Maybe<Tasks>,
    ) -> Result<()> {
        if let Some(llm) = llm.check() {
            match context.check() {
                Some(context) => {
                    llm.complete("").include_context(context, mcp_caps::Include::AllServers).await?
                }
                None => llm.complete("").await?,
            };
        }
        if let Some(user) = user.check() {
            user.confirm("").await?;
        }
        if let Some(page) = page.check() {
            page.open("", "https://example.com").await?.complete();
        }
        if let Some(roots) = roots.check() {
            roots.list().await?;
        }
        Ok(())
    }
}

#[test]
fn no_question_is_sent_that_was_not_negotiated() {
    for_all(200, (revisions(), declarations()), |(revision, declared)| {
        let mut client = declaring(Greedy, revision, declared);
        client
            .answer(Answer::text(""))
            .answer(Answer::yes())
            .answer(Answer::yes())
            .answer(Answer::roots(["a:b"]));
        assert!(client.call("all", json!({})).is_ok());
        for question in client.questions() {
            let needed = match question["method"].as_str().unwrap() {
                "roots/list" => Capability::Roots,
                "elicitation/create" if question["params"]["mode"] == "url" => {
                    Capability::UrlElicitation
                }
                "elicitation/create" => Capability::Elicitation,
                _ if question["params"].get("includeContext").is_some() => {
                    Capability::SamplingContext
                }
                _ => Capability::Sampling,
            };
            assert!(client.has(needed), "{question}");
        }
        assert_eq!(
            client.transcript().iter().any(|it| it.0 == "tasks/get"),
            client.has(Capability::Tasks)
        );
    });
}

/// Values that are likely to fit `schema`. An outside validator has the last word.
fn values_near(schema: &Value, root: &Value, depth: u8) -> BoxedStrategy<Value> {
    let within = |schema: &Value| values_near(schema, root, depth + 1);
    if let Some(target) = schema["$ref"].as_str() {
        return if depth > 5 {
            Just(Value::Null).boxed()
        } else {
            within(root.pointer(&target[1..]).unwrap())
        };
    }
    if let Some(values) =
        schema["enum"].as_array().cloned().or(schema.get("const").map(|it| vec![it.clone()]))
    {
        return select(values).boxed();
    }
    if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return Union::new(branches.iter().map(within)).boxed();
    }
    match schema["type"].as_str() {
        Some("integer") => {
            let (min, max) = (
                schema["minimum"].as_i64().unwrap_or(i64::MIN),
                schema["maximum"].as_i64().unwrap_or(i64::MAX),
            );
            prop_oneof![Just(min), Just(max), min..=max].prop_map(Value::from).boxed()
        }
        Some("number") => (-1e9..1e9f64).prop_map(Value::from).boxed(),
        Some("boolean") => any::<bool>().prop_map(Value::from).boxed(),
        Some("null") => Just(Value::Null).boxed(),
        Some("array") => vec(within(&schema["items"]), 0..3).prop_map(Value::from).boxed(),
        Some("object") => {
            let required = schema["required"].as_array().cloned().unwrap_or_default();
            let members =
                schema["properties"].as_object().into_iter().flatten().map(|(name, member)| {
                    let (name, is_required) = (name.clone(), required.contains(&json!(name)));
                    (within(member), any::<bool>()).prop_map(move |(value, is_sent)| {
                        (is_required || is_sent).then(|| (name.clone(), value))
                    })
                });
            members.collect::<Vec<_>>().prop_map(|it| it.into_iter().flatten().collect()).boxed()
        }
        _ => prop_oneof![".{0,4}", "[a-z]{2}", "5|true|null|\\[\\]"].prop_map(Value::from).boxed(),
    }
}

#[test]
fn any_value_that_fits_a_published_schema_is_accepted() {
    let mut client = connect(Echo, R4, &[]);
    for tool in client.tools().into_iter().filter(|it| it["name"] != "step") {
        let (schema, mut accepted) = (&tool["inputSchema"], 0);
        let validator = jsonschema::validator_for(schema).unwrap();
        for_all(150, values_near(schema, schema, 0), |arguments| {
            if validator.is_valid(&arguments) {
                assert_eq!(client.call(tool["name"].as_str().unwrap(), arguments).failure(), None);
                accepted += 1;
            }
        });
        assert!(accepted > 20, "only {accepted} values fit {schema}");
    }
}

#[test]
fn template_variables_round_trip() {
    struct Pages(std::sync::Mutex<Vec<String>>);
    #[server]
    impl Pages {
        #[resource("page://{book}/{+path}{?query}", list = Self::current)]
        fn page(book: String, path: String, query: String) -> String {
            json!([book, path, query]).to_string()
        }

        fn current(&self) -> Vec<Instance> {
            vec![Instance::new(self.0.lock().unwrap().iter())]
        }
    }
    let pages = std::sync::Arc::new(Pages(Vec::new().into()));
    let mut client = connect(Server::shared(pages.clone()), R4, &[]);
    for_all(300, vec("[a-z]{2}([%/?#&=+ é]|\\PC){0,8}", 3), |values: Vec<String>| {
        if values.iter().all(|it| !it.contains("..")) {
            pages.0.lock().unwrap().clone_from(&values);
            let listed = client.request("resources/list", json!({}));
            assert_eq!(
                client.read(listed.result()["resources"][0]["uri"].as_str().unwrap()).text(),
                json!(values).to_string()
            );
        }
    });
}

#[test]
fn sealed_state_rejects_any_change() {
    let mut raw = Raw::open(Steps::default(), R5, EVERYTHING);
    let honest = first_round(&mut raw, "replayed", "confirm");
    let state = honest["requestState"].as_str().unwrap();
    for_all(
        300,
        (any::<Index>(), 0..3usize, "[A-Za-z0-9_=-]{0,2}"),
        |(at, removed, inserted): (_, _, String)| {
            let at = at.index(state.len() + 1);
            let mut retry = honest.clone();
            retry["requestState"] =
                format!("{}{inserted}{}", &state[..at], &state[(at + removed).min(state.len())..])
                    .into();
            assert_eq!(
                raw.ask("tools/call", retry.clone()).get("error").is_some(),
                retry != honest
            );
        },
    );
}

#[test]
fn a_manifest_has_no_changes_since_itself_and_only_breaks_by_losing() {
    let whole = Echo::MANIFEST.saved().unwrap();
    for_all(100, subsequence(whole.handlers.clone(), 0..=whole.handlers.len()), |handlers| {
        let mut part = whole.clone();
        part.handlers = handlers;
        assert_eq!(SavedManifest::from_json(&part.to_json()).unwrap().changes_since(&part).0, []);
        assert!(!whole.changes_since(&part).is_breaking());
        assert_eq!(part.changes_since(&whole).is_breaking(), part != whole);
    });
}
