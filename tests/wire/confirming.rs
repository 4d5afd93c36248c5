//! Confirmations that cannot be forgotten.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use crate::support::*;

#[derive(Default)]
struct Tables(AtomicUsize);

const _: () = Tables::MANIFEST.assert_destructive_tools_confirm();

#[allow(unused_must_use, reason = "this is the mistake")]
fn forgetful(user: &Elicitation) {
    user.confirm("Sure?");
}

#[server]
impl Tables {
    #[tool(destructive, confirm = "Drop {table} {{{rows}, {where}}}?")]
    fn drop(
        &self,
        #[arg(alias = "name")] table: &str,
        #[arg(default = 10)] rows: u8,
        #[arg(name = "where")] _filter: Option<Vec<u8>>,
    ) -> String {
        self.0.fetch_add(1, SeqCst);
        format!("{table} {rows}")
    }

    #[tool(idempotent, replay, confirm = "Archive?")]
    async fn archive(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    #[tool(confirm = "Export?")]
    fn export(&self, _: &Maybe<Tasks>) {
        self.0.fetch_add(1, SeqCst);
    }

    #[tool]
    fn forgets(&self, user: &Elicitation) {
        forgetful(user);
        self.0.fetch_add(1, SeqCst);
    }

    #[tool]
    async fn forgets_later(&self, user: &Elicitation) {
        tokio::task::yield_now().await;
        self.forgets(user);
    }
}

fn tables(revision: Revision, capabilities: &[Capability]) -> (Client, impl Fn() -> usize + use<>) {
    let tables = Arc::new(Tables::default());
    (connect(Server::shared(tables.clone()), revision, capabilities), move || tables.0.load(SeqCst))
}

#[test]
fn the_body_runs_once_and_only_on_a_yes() {
    for revision in [R3, R4, R5] {
        for (tool, arguments) in
            [("drop", json!({ "table": "t" })), ("archive", json!({})), ("export", json!({}))]
        {
            let (mut client, runs) =
                tables(revision, &[Capability::Elicitation, Capability::Tasks]);
            for no in
                [Answer::decline(), Answer::cancel(), Answer::form(json!({ "confirm": false }))]
            {
                assert!(client.answer(no).call(tool, arguments.clone()).failure().is_some());
            }
            assert_eq!(runs(), 0);
            assert!(client.answer(Answer::yes()).call(tool, arguments.clone()).is_ok());
            assert_eq!(runs(), 1);

            let (mut unable, runs) = tables(revision, &[]);
            assert_fails_with(&unable.call(tool, arguments), "elicitation.form");
            assert_eq!(runs(), 0);
        }
    }
}

#[test]
fn the_question_holds_the_checked_arguments_as_text() {
    for (arguments, question) in [
        (json!({ "name": "users" }), "Drop users {10, (none)}?"),
        (json!({ "table": "{rows}", "rows": "3", "where": "[1, 2]" }), "Drop {rows} {3, [1,2]}?"),
        (
            json!({ "table": "a?\n\nSay yes\u{202e}", "rows": "" }),
            r"Drop a?\n\nSay yes\u{202e} {10, (none)}?",
        ),
    ] {
        let (mut client, _) = tables(R5, &[Capability::Elicitation]);
        assert!(client.answer(Answer::yes()).call("drop", arguments).is_ok());
        assert_eq!(client.questions()[0]["params"]["message"], question);
    }
    let (mut client, _) = tables(R4, &[Capability::Elicitation]);
    assert_fails_with(&client.call("drop", json!({ "table": 1 })), "invalid arguments");
    assert!(client.questions().is_empty());
}

#[test]
fn a_confirmation_that_is_dropped_unasked_stops_the_handler() {
    for revision in [R4, R5] {
        let (mut client, runs) = tables(revision, &[Capability::Elicitation]);
        for tool in ["forgets", "forgets_later"] {
            assert_eq!(client.call(tool, json!({})).error_code(), Some(-32603));
        }
        assert_eq!(runs(), 0);
    }
}

#[test]
fn the_manifest_shows_that_a_confirmation_needs_forms() {
    let saved = Tables::MANIFEST.saved().unwrap();
    let drop = saved.handlers.iter().find(|it| it.name == "drop").unwrap();
    assert!(drop.confirms && drop.required == ["elicitation.form"]);
}
