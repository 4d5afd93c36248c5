//! Apps, and extensions of the user's own.

use mcp_caps::{
    ClientProfile, ExtensionId, ExtensionSettings, clients, testing::every_negotiation_with,
};
use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Units {
    metric: bool,
}

impl ExtensionSettings for Units {
    const ID: ExtensionId = ExtensionId::Extension("com.example/units");

    fn advertised() -> Option<Value> {
        Some(json!({ "version": 2 }))
    }
}

#[derive(Deserialize)]
struct Tracing {}

impl ExtensionSettings for Tracing {
    const ID: ExtensionId = ExtensionId::Experimental("tracing");
}

struct Weather;

#[server(advertise(Tracing))]
impl Weather {
    #[tool(app = "ui://weather/map")]
    fn forecast(apps: &Maybe<Apps>) -> &'static str {
        if apps.check().is_some() { "See the map" } else { "Sunny" }
    }

    #[resource("ui://weather/map", meta = json!({ "ui": { "prefersBorder": true } }))]
    fn map() -> &'static str {
        "<!doctype html>"
    }

    #[tool]
    fn is_metric(units: &Extension<Units>) -> bool {
        units.settings().metric
    }

    #[tool]
    fn unit(units: &Maybe<Extension<Units>>) -> &'static str {
        if units.check().is_some_and(|it| it.settings().metric) { "km" } else { "miles" }
    }
}

const METRIC: ClientProfile =
    ClientProfile::new("Metric", R4, &[]).with_extensions(&[(Units::ID, r#"{"metric":true}"#)]);
const _: () = Weather::MANIFEST.assert_runs_on(&METRIC);

#[test]
fn a_tool_names_its_app_and_other_clients_get_the_plain_result() {
    for revision in Revision::ALL {
        let mut client = connect(Weather, revision, &[Capability::Apps]);
        assert_eq!(
            client.tools()[0]["_meta"],
            json!({ "ui": { "resourceUri": "ui://weather/map" } })
        );
        assert_eq!(client.call("forecast", json!({})).text(), "See the map");
        let page = client.read("ui://weather/map").result()["contents"][0].clone();
        assert_eq!(
            (&page["mimeType"], &page["_meta"]["ui"]["prefersBorder"]),
            (&json!("text/html;profile=mcp-app"), &json!(true))
        );

        let other = json!({ "extensions": { "io.modelcontextprotocol/ui": { "mimeTypes": ["text/uri-list"] } } });
        assert_eq!(declaring(Weather, revision, other).call("forecast", json!({})).text(), "Sunny");
    }
}

#[test]
fn extensions_are_advertised() {
    let client = connect(Weather, R4, &[]);
    assert_eq!(client.advertised()["extensions"]["com.example/units"], json!({ "version": 2 }));
    assert_eq!(client.advertised()["experimental"], json!({ "tracing": {} }));
}

#[test]
fn settings_are_typed_on_every_revision() {
    every_negotiation_with(
        || Weather,
        "is_metric",
        &[(Units::ID, json!({ "metric": true }))],
        |client| {
            let is_declared = client.negotiation().declared().get("extensions").is_some();
            assert_eq!(client.call("is_metric", json!({})).is_ok(), is_declared);
            assert_eq!(
                client.call("unit", json!({})).text(),
                if is_declared { "km" } else { "miles" }
            );
        },
    );
}

#[test]
fn settings_that_do_not_parse_are_not_negotiated_and_say_why() {
    let mut client = declaring(
        Weather,
        R5,
        json!({ "extensions": { "com.example/units": { "metric": "yes" } } }),
    );
    assert_eq!(client.call("unit", json!({})).text(), "miles");
    let refused = client.call("is_metric", json!({}));
    assert_fails_with(
        &refused,
        "extensions.com.example/units (declared, but its settings do not parse: invalid type",
    );
    assert_eq!(
        refused.error()["data"]["requiredCapabilities"],
        json!({ "extensions": { "com.example/units": {} } })
    );
}

#[test]
fn extensions_show_in_the_clients_table() {
    let table =
        Server::new(Weather).compatibility([("Zed", clients::ZED.negotiation())]).to_string();
    assert!(
        table.contains("forecast   falls back: no extensions.io.modelcontextprotocol/ui"),
        "{table}"
    );
    assert!(table.contains("is_metric  refused: needs extensions.com.example/units"), "{table}");
}

#[test]
fn checking_a_guard_allocates_nothing() {
    struct Counting;

    #[server]
    impl Counting {
        #[tool]
        fn count(llm: &Maybe<Sampling>, units: &Maybe<Extension<Units>>) -> String {
            let mut found = (false, false);
            let checking = allocation_counter::measure(|| {
                found = (llm.check().is_some(), units.check().is_some());
            });
            format!("{found:?} {}", checking.count_total)
        }
    }

    let both = json!({ "sampling": {}, "extensions": { "com.example/units": { "metric": true } } });
    for (capabilities, expected) in [(both, "(true, true) 0"), (json!({}), "(false, false) 0")] {
        assert_eq!(declaring(Counting, R5, capabilities).call("count", json!({})).text(), expected);
    }
}
