//! The ways to declare handlers, and what the server lists and advertises for them.

use std::{sync::Arc, time::Duration};

use crate::support::*;

struct OneTool;

#[server]
impl OneTool {
    #[tool]
    fn only() {}
}

struct Files {
    owner: &'static str,
}

#[server]
impl Files {
    #[tool]
    fn owner(&self) -> &'static str {
        self.owner
    }

    #[tool]
    fn lock(tools: &ToolsChanged) -> Result<()> {
        tools.disable("owner")
    }

    #[resource("file://readme")]
    fn readme(&self) -> &'static str {
        self.owner
    }
}

/// Adds two numbers.
#[tool]
async fn add(a: i32, r#type: i32) -> i32 {
    a + r#type
}

mod admin {
    use super::*;

    #[server(part = Admin)]
    impl Desk {
        #[tool]
        fn title(&self) -> String {
            self.title.clone()
        }
    }

    #[prompt]
    pub fn greet(name: Option<&str>) -> String {
        format!("Greet {}", name.unwrap_or("everyone"))
    }
}

type Name<'call> = &'call str;

struct Desk {
    title: String,
    files: Files,
    shared: Arc<Archive>,
}

/// Runs a desk.
///
/// Second paragraph.
#[server(
    name = "desk",
    version = "2.0.0",
    title = "Desk",
    icon = "https://example.com/desk.png",
    include(add, admin::Admin, admin::greet, #[cfg(false)] absent),
    mount(files: Files, shared: Archive as "more"),
)]
impl Desk {
    const GREETING: &str = "Hello";

    /// Greets.
    #[tool(name = "say.hello", title = "Say hello", read_only, open_world = false, icon = "https://example.com/i.png", meta = json!({ "a": 1 }))]
    fn hello<'a>(
        &'a self,
        /// Whom to greet.
        name: Name<'a>,
        #[cfg(false)] absent: u8,
        _unused: Option<u8>,
    ) -> String {
        format!("{}, {name}", Self::GREETING)
    }

    #[cfg(false)]
    #[tool]
    fn variant() -> Missing {}

    #[cfg(true)]
    #[tool]
    fn variant() -> &'static str {
        "kept"
    }

    #[cfg_attr(test, tool)]
    fn conditional() {}

    #[tool]
    fn describe() -> Value {
        json!(Self::MANIFEST.handlers().len())
    }
}

struct Archive(&'static str);

#[server]
impl Archive {
    #[tool]
    fn owner(&self) -> &'static str {
        self.0
    }
}

fn desk() -> Desk {
    Desk {
        title: "Front desk".into(),
        files: Files { owner: "first" },
        shared: Arc::new(Archive("second")),
    }
}

struct Holder<T>(T);

#[server]
impl<T: ToString + Send + Sync + 'static> Holder<T> {
    #[tool]
    async fn show(&self) -> String {
        self.0.to_string()
    }
}

#[test]
fn only_what_is_served_is_advertised() {
    for revision in Revision::ALL {
        let mut client = connect(OneTool, revision, &[]);
        assert_eq!(*client.advertised(), json!({ "tools": {} }));
        for method in
            ["prompts/list", "resources/list", "resources/templates/list", "no/such/method"]
        {
            assert_eq!(client.request(method, json!({})).error_code(), Some(-32601), "{method}");
        }
        assert_eq!(
            client.request("logging/setLevel", json!({ "level": "info" })).error_code(),
            Some(-32601)
        );
    }
}

#[test]
fn handlers_come_from_methods_functions_parts_and_mounts() {
    for revision in Revision::ALL {
        let mut client = connect(desk(), revision, &[]);
        let names: Vec<Value> = client.tools().iter().map(|it| it["name"].clone()).collect();
        assert_eq!(
            names,
            [
                "say.hello",
                "variant",
                "conditional",
                "describe",
                "add",
                "title",
                "files_owner",
                "files_lock",
                "more_owner"
            ]
        );
        for (tool, arguments, expected) in [
            ("say.hello", json!({ "name": "Ada", "unused": 1 }), "Hello, Ada"),
            ("variant", json!({}), "kept"),
            ("add", json!({ "a": 1, "type": 2 }), "3"),
            ("title", json!({}), "Front desk"),
            ("files_owner", json!({}), "first"),
            ("more_owner", json!({}), "second"),
            ("describe", json!({}), "11"),
        ] {
            assert_eq!(client.call(tool, arguments).text(), expected);
        }
        assert_eq!(client.prompt("greet", json!({})).text(), "Greet everyone");
        assert_eq!(client.read("file://readme").text(), "first");
        assert_eq!(
            client.request("resources/templates/list", json!({})).result()["resourceTemplates"],
            json!([])
        );

        assert!(client.call("files_lock", json!({})).is_ok());
        assert_eq!(client.call("files_owner", json!({})).error_code(), Some(-32602));
        assert!(client.call("more_owner", json!({})).is_ok());
    }
}

#[test]
fn a_server_can_be_generic_and_handlers_stay_functions() {
    assert_eq!(connect(Holder(7), R4, &[]).call("show", json!({})).text(), "7");
    assert_eq!(desk().hello("Ada", None), "Hello, Ada");
}

#[test]
fn a_listing_carries_what_its_revision_has() {
    let listed = |revision| connect(desk(), revision, &[]).tools().remove(0);
    let keys = |revision| {
        listed(revision).as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(keys(R1), "name description inputSchema _meta");
    assert_eq!(
        listed(R2)["annotations"],
        json!({ "title": "Say hello", "readOnlyHint": true, "openWorldHint": false })
    );
    assert_eq!(keys(R3), "name title description inputSchema annotations _meta");
    assert_eq!(keys(R4), "name title description inputSchema annotations icons _meta");
    assert_eq!(
        listed(R4)["inputSchema"]["properties"]["name"],
        json!({ "type": "string", "description": "Whom to greet." })
    );
}

#[test]
fn the_server_introduces_itself() {
    let result = &Raw::unopened(desk(), R4, &[])
        .ask("initialize", initialize("2025-11-25", json!({})))["result"];
    assert_eq!(result["instructions"], "Runs a desk.\n\nSecond paragraph.");
    let icons = json!([{ "src": "https://example.com/desk.png" }]);
    assert_eq!(
        result["serverInfo"],
        json!({ "name": "desk", "title": "Desk", "version": "2.0.0", "icons": icons })
    );
    assert_eq!(
        (OneTool::MANIFEST.name, OneTool::MANIFEST.version),
        ("mcp-caps", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn stateless_lists_carry_their_type_hints_and_server() {
    let mut client = connect(desk(), R5, &[]);
    for method in ["tools/list", "prompts/list", "resources/list", "resources/templates/list"] {
        let result = client.request(method, json!({})).result().clone();
        assert_eq!(
            (&result["resultType"], &result["ttlMs"], &result["cacheScope"]),
            (&json!("complete"), &json!(0), &json!("private"))
        );
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "desk");
    }
}

#[test]
fn unknown_names_get_the_error_of_their_revision() {
    for revision in Revision::ALL {
        let mut client = connect(desk(), revision, &[]);
        let tool = client.call("titel", json!({}));
        assert_eq!(
            (tool.error_code(), tool.failure().unwrap()),
            (Some(-32602), "unknown tool `titel` (did you mean `title`?)".into())
        );
        assert_eq!(client.prompt("nothing", json!({})).error_code(), Some(-32602));
        assert_eq!(
            client.read("file://nothing").error_code(),
            Some(if revision == R5 { -32602 } else { -32002 })
        );
        for method in ["tools/call", "prompts/get", "resources/read", "completion/complete"] {
            assert_eq!(
                client.request(method, json!({ "name": 1, "uri": 1 })).error_code(),
                Some(-32602),
                "{method}"
            );
        }
    }
}

macro_rules! many_tools {
    ($($outer:ident)*) => {
        struct Many { $($outer: Hundred),* }
        #[server(mount($($outer: Hundred),*))]
        impl Many {}
        fn many() -> Many { Many { $($outer: Hundred::default()),* } }
    };
}

macro_rules! ten_times_ten {
    ($($name:ident)*) => {
        #[derive(Default)]
        struct Ten;
        #[server]
        impl Ten { $(#[tool] fn $name() {})* }
        #[derive(Default)]
        struct Hundred { $($name: Ten),* }
        #[server(mount($($name: Ten),*))]
        impl Hundred {}
    };
}

ten_times_ten!(a b c d e f g h i j);
many_tools!(v w x y z);

#[test]
fn a_list_is_one_page_unless_the_author_asks() {
    let whole = connect(many(), R4, &[]).request("tools/list", json!({}));
    assert_eq!(
        (whole.result()["tools"].as_array().unwrap().len(), whole.result().get("nextCursor")),
        (500, None)
    );

    let mut client = connect(Server::new(many()).page_size(200), R5, &[]);
    let (mut paged, mut params) = (Vec::new(), Some(json!({})));
    while let Some(page) = params.take().map(|params| client.request("tools/list", params)) {
        paged.push(page.result()["tools"].as_array().unwrap().clone());
        params = page.result().get("nextCursor").map(|cursor| json!({ "cursor": cursor }));
    }
    assert_eq!(paged.iter().map(Vec::len).collect::<Vec<_>>(), [200, 200, 100]);
    assert_eq!(json!(paged.concat()), whole.result()["tools"]);
    assert_eq!(client.request("tools/list", json!({ "cursor": "2" })).error_code(), Some(-32602));
}

#[test]
fn a_list_has_its_cache_hint_only_where_the_revision_has_one() {
    for (revision, expected) in [(R4, None), (R5, Some(json!(90_000)))] {
        let server = Server::new(OneTool).cache_lists_for(Duration::from_secs(90));
        let list = connect(server, revision, &[]).request("tools/list", json!({}));
        assert_eq!(list.result().get("ttlMs"), expected.as_ref());
    }
}

#[test]
fn an_options_value_may_branch() {
    struct Choosy;

    #[tool(title = if cfg!(test) { "Free" } else { "Other" }, icon = "data:,")]
    fn free(_name: String) {}

    #[server(include(free))]
    impl Choosy {
        #[tool(title = match option_env!("NO_SUCH_TITLE") { Some(it) => it, None => "Own" })]
        fn own(_name: String) {}
    }

    let listed = connect(Choosy, R4, &[]).request("tools/list", json!({}));
    let tools = &listed.result()["tools"];
    assert_eq!([&tools[0]["title"], &tools[1]["title"]], ["Own", "Free"]);
}

#[test]
fn a_panic_in_an_option_is_an_error_of_serving() {
    struct Broken;

    #[server]
    impl Broken {
        #[tool(meta = serde_json::from_str("{").unwrap())]
        fn listed() {}
    }

    let error = Server::new(Broken).serve_stdio().unwrap_err();
    assert_eq!(error.to_string(), "serving panicked");
}
