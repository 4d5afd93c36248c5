//! Tools that a `list` function names.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use mcp_caps::{Allowed, Caller, ToolSpec, scope, testing::TestServer};

use crate::support::*;

#[scope("secret")]
struct Secret;

#[derive(Default)]
struct Reports {
    more: Mutex<Vec<String>>,
    times_listed: AtomicUsize,
}

fn open(name: &str) -> ToolSpec {
    ToolSpec::new(name, "", json!({ "type": "object" }))
}

#[server]
impl Reports {
    #[tool(list = Self::reports, read_only)]
    fn report(&self, tool: &ToolSpec, #[arg(flatten)] arguments: Value) -> Value {
        json!({ "tool": tool.name(), "given": arguments })
    }

    fn reports(&self) -> Vec<ToolSpec> {
        self.times_listed.fetch_add(1, SeqCst);
        let year = json!({ "type": "object", "properties": { "year": { "type": "integer", "minimum": 2000 } }, "required": ["year"], "additionalProperties": false });
        let mut specs = vec![
            ToolSpec::new("sales", "Sales in a year.", year)
                .title("Sales")
                .open_world(false)
                .output_schema(json!({ "type": "object", "required": ["tool"] })),
            open("liar").output_schema(json!({ "type": "object", "required": ["total"] })),
            ToolSpec::new("no_object", "", json!({ "type": "string" })),
            ToolSpec::new(
                "unenforceable",
                "",
                json!({ "type": "object", "unevaluatedProperties": false }),
            ),
            open("bad_output").output_schema(json!([])),
            open("bad name"),
            open("add"),
            open("sales"),
        ];
        specs.extend(self.more.lock().unwrap().iter().map(|it| open(it)));
        specs
    }

    #[tool(list = own)]
    async fn personal(tool: &ToolSpec, #[arg(flatten)] _arguments: Value) -> &str {
        tool.name()
    }

    #[tool(list = secrets)]
    async fn classified(
        #[arg(flatten)] _arguments: Value,
        _: &Allowed<Secret>,
        user: &Elicitation,
    ) -> Result<()> {
        user.confirm("Sure?").await
    }

    #[tool]
    fn add(&self, name: String, announces: bool, tools: &ToolsChanged) {
        self.more.lock().unwrap().push(name);
        if announces {
            tools.notify();
        }
    }
}

async fn own(caller: &Caller) -> Result<Vec<ToolSpec>> {
    Ok(vec![open(&format!("of_{}", caller.id())), open("liar")])
}

fn secrets() -> Vec<ToolSpec> {
    vec![open("plans")]
}

fn names(client: &mut Client) -> Vec<String> {
    client.tools().iter().map(|it| it["name"].as_str().unwrap().into()).collect()
}

#[test]
fn good_specs_are_tools_and_their_handlers_are_not() {
    for revision in Revision::ALL {
        let mut client = connect(Reports::default(), revision, &[]);
        assert_eq!(names(&mut client), ["add", "sales", "liar"]);
        for name in ["report", "no_object", "unenforceable", "bad_output", "bad name"] {
            assert_fails_with(&client.call(name, json!({})), "unknown tool");
        }
    }
    let sales = connect(Reports::default(), R5, &[]).tools().remove(1);
    assert_eq!([&sales["title"], &sales["description"]], ["Sales", "Sales in a year."]);
    assert_eq!(sales["annotations"], json!({ "readOnlyHint": true, "openWorldHint": false }));
    assert_eq!(sales["outputSchema"]["required"], json!(["tool"]));
    assert!(Reports::MANIFEST.saved().unwrap().to_string().contains("report (run-time tools)"));
}

#[test]
fn arguments_and_output_are_held_to_the_spec() {
    for revision in [R4, R5] {
        let mut client = connect(Reports::default(), revision, &[]);
        let mended = client.call("sales", json!({ "year": "2024", "wait_for_previous": true }));
        assert_eq!(
            mended.result()["structuredContent"],
            json!({ "tool": "sales", "given": { "year": 2024 } })
        );
        assert_fails_with(
            &client.call("sales", json!({ "year": 1999 })),
            "invalid arguments for `sales`: `year`: expected at least 2000",
        );
        assert_fails_with(&client.call("liar", json!({})), "does not fit its own schema");
    }
}

#[test]
fn a_list_that_cannot_see_the_caller_is_run_again_only_after_a_change_is_announced() {
    for revision in [R4, R5] {
        let reports = Arc::new(Reports::default());
        let mut client = connect(Server::shared(reports.clone()), revision, &[]);
        client.call("sales", json!({ "year": 2024 }));
        client.call("add", json!({ "name": "quiet", "announces": false }));
        assert!(!client.call("quiet", json!({})).is_ok() && names(&mut client).len() == 3);
        assert_eq!(reports.times_listed.load(SeqCst), 1);

        client.call("add", json!({ "name": "loud", "announces": true }));
        assert!(client.call("loud", json!({})).is_ok());
        assert_eq!(names(&mut client)[3..], ["quiet", "loud"]);
        assert_eq!(reports.times_listed.load(SeqCst), 2);
    }
}

#[test]
fn a_caller_can_call_only_what_their_own_list_holds() {
    for revision in [R4, R5] {
        let server = TestServer::new(Reports::default());
        let [mut ada, mut bob] = [Caller::new("ada").with_scopes(["secret"]), Caller::new("bob")]
            .map(|it| Client(server.connect(it, revision, &[Capability::Elicitation])));
        assert_eq!(names(&mut ada), ["add", "sales", "liar", "of_ada", "plans"]);
        assert_eq!(names(&mut bob), ["add", "sales", "liar", "of_bob"]);
        assert_eq!(ada.call("of_ada", json!({})).text(), "of_ada");
        assert!(ada.answer(Answer::yes()).call("plans", json!({})).is_ok());
        for tool in ["of_ada", "plans"] {
            assert_eq!(
                bob.call(tool, json!({})).failure().unwrap(),
                format!("unknown tool `{tool}`")
            );
        }
    }
}

#[test]
fn a_mounted_servers_run_time_tools_have_its_prefix() {
    struct Desk {
        books: Reports,
    }
    #[server(mount(books: Reports))]
    impl Desk {}
    let mut client = connect(Desk { books: Reports::default() }, R5, &[]);
    assert_eq!(names(&mut client), ["books_add", "books_sales", "books_liar"]);
    assert_eq!(
        client.call("books_sales", json!({ "year": 2024 })).result()["structuredContent"]["tool"],
        "sales"
    );
    assert_fails_with(&client.call("sales", json!({ "year": 2024 })), "unknown tool");
}
