//! The manifest at work: its file, the clients table, diffs and the test kit's helpers.

use mcp_caps::{
    Capabilities, Negotiation, Serve, clients,
    manifest::{Driver, SavedManifest, Verdict},
    testing::{TestClient, assert_manifest_current, every_negotiation},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::support::*;

struct Needy;

#[server(name = "needy", version = "1.0.0")]
impl Needy {
    #[tool]
    fn plain() -> &'static str {
        "works"
    }

    /// Has a | pipe.
    #[tool(destructive)]
    fn forms(_: &Elicitation, _: &Log) -> &'static str {
        "works"
    }

    #[tool(read_only, replay)]
    fn mixed(_: &Roots, llm: &Maybe<Sampling>, page: &Maybe<UrlElicitation>) -> &'static str {
        if llm.check().is_some() && page.check().is_some() { "works" } else { "falls back" }
    }

    #[tool]
    fn shown(apps: &Maybe<Apps>) -> &'static str {
        apps.check().map_or("falls back", |_| "works")
    }

    #[tool]
    fn tools(_: &SamplingTools) -> &'static str {
        "works"
    }
}

const _: () = {
    let handler = &Needy::MANIFEST.groups[0][2];
    assert!(
        handler.required().contains(Capability::Roots)
            && handler.optional().contains(Capability::Sampling)
    );
};

#[test]
fn the_manifest_records_needs_and_drivers() {
    let handlers = Needy::MANIFEST.handlers();
    let drivers: Vec<Driver> = handlers.iter().map(|it| it.1.driver()).collect();
    assert_eq!(
        drivers,
        [Driver::None, Driver::Suspend, Driver::Replay, Driver::None, Driver::None]
    );
    assert_eq!(
        handlers[2].1.optional(),
        Capabilities::of(&[Capability::Sampling, Capability::UrlElicitation])
    );
    let json = serde_json::to_value(Needy::MANIFEST).unwrap();
    assert_eq!(json["advertises"]["logging"], json!({}));
    assert_eq!(
        (&json["handlers"][1]["name"], &json["handlers"][1]["required"]),
        (&json!("mixed"), &json!(["roots"]))
    );
}

#[test]
fn the_clients_table_agrees_with_the_wire_for_every_profile() {
    for profile in clients::ALL {
        let table = Server::new(Needy).compatibility([(profile.name(), profile.negotiation())]);
        let mut client = Client(TestClient::new(Needy, profile));
        for (_, name, verdict) in &table.0[0].handlers {
            let response = client.call(name, json!({}));
            match verdict {
                Verdict::Works => assert_eq!(response.text(), "works"),
                Verdict::FallsBack(_) => assert_eq!(response.text(), "falls back"),
                Verdict::Refused(lacking) => assert_fails_with(&response, lacking),
                Verdict::Unchecked => panic!("{name} is one of ours"),
            }
        }
    }
}

#[test]
fn a_clients_name_grants_nothing() {
    let mut raw = Raw::unopened(Needy, R4, &[]);
    raw.ask("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "VS Code", "version": "1.129.1" } }));
    assert_eq!(raw.ask("tools/call", json!({ "name": "forms" }))["result"]["isError"], true);
}

#[test]
fn hiding_is_opt_in_and_never_stateless() {
    let count =
        |server: Server, revision| connect(server, revision, &[Capability::Roots]).tools().len();
    let hiding = || Server::new(Needy).hide_unusable();
    assert_eq!(
        [count(Server::new(Needy), R4), count(hiding(), R4), count(hiding(), R5)],
        [5, 3, 5]
    );
}

#[test]
fn a_capture_is_read_in_each_of_its_forms() {
    let declared = json!({ "elicitation": { "url": {} } });
    let meta = json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": declared } });
    let read = |json: &Value| {
        Negotiation::from_capture(&json.to_string()).map(|it| (it.1.revision(), it.1.granted()))
    };
    let (forms, urls) = (
        Capabilities::of(&[Capability::Elicitation]),
        Capabilities::of(&[Capability::UrlElicitation]),
    );
    for (capture, expected) in [
        (
            json!({ "method": "initialize", "params": initialize("2025-06-18", declared.clone()) }),
            (R3, forms),
        ),
        (initialize("2099-01-01", declared.clone()), (R4, urls)),
        (json!({ "method": "tools/list", "params": meta }), (R5, urls)),
        (declared.clone(), (R5, urls)),
    ] {
        assert_eq!(read(&capture).unwrap(), expected);
    }
    for wrong in [
        json!([]),
        json!({ "name": "a package" }),
        json!({ "capabilities": {} }),
        json!({ "method": "tools/list", "params": {} }),
    ] {
        assert!(read(&wrong).is_err(), "{wrong}");
    }
}

#[test]
fn a_file_of_format_one_keeps_opening_whole() {
    let text = include_str!("manifest-format-1.json");
    let saved = SavedManifest::from_json(text).unwrap();
    assert_eq!(saved.to_json(), text);
    assert!(jsonschema::is_valid(
        &SavedManifest::json_schema(),
        &serde_json::from_str(text).unwrap()
    ));
    let later =
        SavedManifest::from_json(&text.replace(r#""formatVersion": 1"#, r#""formatVersion": 2"#));
    assert_eq!(
        later.unwrap_err().to_string(),
        "format version 2 is not known: this release reads 1"
    );
}

#[test]
fn the_published_schema_is_current() {
    let published: Value =
        serde_json::from_str(include_str!("../../docs/manifest.schema.json")).unwrap();
    assert_eq!(published, SavedManifest::json_schema(), "\n{:#}", SavedManifest::json_schema());
}

#[test]
fn names_stay_text_in_tables() {
    struct Odd;
    #[server(name = "a|b")]
    impl Odd {
        #[prompt(name = "x|y\n<b>\u{1b}")]
        fn odd() {}
    }
    let saved = Odd::MANIFEST.saved().unwrap();
    assert!(
        saved.to_markdown().contains("| prompt | x\\|y \\<b\\>  | - |"),
        "{}",
        saved.to_markdown()
    );
    assert!(!saved.to_string().contains('\u{1b}'));
}

#[derive(Serialize, JsonSchema)]
struct Narrow {
    id: u8,
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Wide {
    id: Option<u8>,
    added: bool,
}

#[derive(Serialize, JsonSchema)]
struct Richer {
    id: u8,
    name: String,
    added: bool,
}

struct Old;

#[server]
impl Old {
    #[tool]
    fn removed(_: &Sampling) {}
    #[tool]
    fn needs(_: &Maybe<Elicitation>, _: &Roots) {}
    #[tool]
    fn input(_count: u8, _gone: Option<bool>, _loose: Option<String>, _strict: String, _wider: u8) {
    }
    #[tool]
    fn output() -> Result<Narrow> {
        bail!("unused")
    }
    #[tool]
    fn richer() -> Result<Narrow> {
        bail!("unused")
    }
}

struct New;

#[server]
impl New {
    #[tool]
    fn added() {}
    #[tool]
    fn needs(_: &Elicitation, _: &Maybe<Roots>) {}
    #[tool]
    fn input(
        #[arg(max = 9)] _count: u8,
        _loose: String,
        _strict: Option<String>,
        _wider: f64,
        _extra: Option<u8>,
        _must: u8,
    ) {
    }
    #[tool]
    fn output() -> Result<Wide> {
        bail!("unused")
    }
    #[tool]
    fn richer() -> Result<Richer> {
        bail!("unused")
    }
}

fn saved<S: Serve>() -> SavedManifest {
    S::MANIFEST.saved().unwrap()
}

#[test]
fn a_diff_classes_each_change_and_names_who_loses() {
    let diff = saved::<New>().changes_since(&saved::<Old>());
    let lines = |is_breaking| -> Vec<String> {
        diff.0
            .iter()
            .filter(|it| it.is_breaking == is_breaking)
            .map(|it| format!("{}: {}", it.subject, it.description))
            .collect()
    };
    assert_eq!(
        lines(true),
        [
            "tool `input`: argument `loose` is now required",
            "tool `input`: argument `must` is now required",
            "tool `input`: argument `count` narrowed: maximum was 255 and is now 9",
            "tool `input`: argument `gone` is no longer accepted",
            "tool `needs`: now requires elicitation.form, which was optional",
            "tool `output`: output `name` may now be missing",
            "tool `output`: output `id` widened: type was \"integer\" and is now \"integer\" or \"null\"",
            "tool `removed`: removed",
        ]
    );
    assert_eq!(
        lines(false),
        [
            "tool `input`: argument `strict` is now optional",
            "tool `input`: argument `wider` widened: type was \"integer\" and is now \"number\"",
            "tool `input`: argument `extra` is new",
            "tool `needs`: takes roots as optional, which was required",
            "tool `richer`: its output schema changed, within the old one",
            "tool `added`: added",
        ]
    );
    let clients_of = |subject| &diff.0.iter().find(|it| it.subject == subject).unwrap().clients;
    assert_eq!(*clients_of("tool `needs`"), ["Gemini CLI", "opencode"]);
    assert_eq!(*clients_of("tool `removed`"), ["VS Code", "GitHub Copilot CLI"]);
}

#[test]
fn the_matrix_covers_each_negotiation_that_a_handler_can_tell_apart() {
    let mut runs = Vec::new();
    every_negotiation(
        || Needy,
        "forms",
        |client| runs.push((client.revision(), client.has(Capability::Elicitation))),
    );
    assert_eq!(
        runs,
        [
            (R1, false),
            (R2, false),
            (R3, false),
            (R3, true),
            (R4, false),
            (R4, true),
            (R5, false),
            (R5, true)
        ]
    );
}

#[test]
#[should_panic = r#"`mixed` failed on 2025-11-25 with capabilities {"roots":{},"sampling":{},"elicitation":{"url":{}}}"#]
fn the_matrix_names_the_negotiation_that_failed() {
    every_negotiation(
        || Needy,
        "mixed",
        |client| {
            let response = client.call("mixed", json!({}));
            assert!(!response.is_ok() || response.text() == "falls back");
        },
    );
}

#[test]
fn a_stale_manifest_fails_with_its_changes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, saved::<Old>().to_json()).unwrap();
    assert_manifest_current(Old, &file);
    if std::env::var_os("MCP_CAPS_UPDATE").is_none() {
        let panic = std::panic::catch_unwind(|| assert_manifest_current(New, &file)).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("tool `removed`: removed"));
    }
}

#[test]
fn a_diff_sees_switches_media_types_headers_queries_and_variants() {
    #[derive(serde::Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Two {
        A,
        B,
    }
    #[derive(serde::Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Other {
        C,
        A,
    }
    struct Before;
    #[server]
    impl Before {
        #[tool]
        fn act(_region: String, _shape: Two) {}
        #[resource("a://x{?a}", mime = "text/plain")]
        fn page(_a: Option<u8>) {}
    }
    struct After;
    #[server]
    impl After {
        #[tool(disabled)]
        fn act(#[arg(header = "Region")] _region: String, _shape: Other) {}
        #[resource("a://x{?a,b}", mime = "image/png")]
        fn page(_a: Option<u8>, _b: Option<u8>) {}
    }
    let diff = saved::<After>().changes_since(&saved::<Before>());
    assert_eq!(
        diff.0.iter().map(|it| (it.is_breaking, it.description.as_str())).collect::<Vec<_>>(),
        [
            (true, "now starts disabled"),
            (
                true,
                "argument `region` narrowed: x-mcp-header was unrestricted and is now \"Region\""
            ),
            (true, "argument `shape` lost the variant \"B\""),
            (true, "its media type is no longer text/plain"),
            (false, "argument `b` is new"),
        ]
    );
}
