//! Callers and scopes: the gate, the manifest, and what may reach whom.

use std::time::{Duration, SystemTime};

use mcp_caps::{Allowed, Caller, Typed, manifest::SavedManifest, scope, testing::TestServer};

use crate::support::*;

/// Read notes.
#[scope("read")]
struct Read;

#[scope("write", implies(Read))]
struct Write;

#[scope("audit")]
struct Audit;

#[scope("admin", implies(Write, Audit))]
struct Admin;

fn reading(_: &Allowed<Read>) -> &'static str {
    "read"
}

struct Notes;

#[server(name = "notes", scopes(Admin))]
impl Notes {
    #[tool(read_only)]
    fn look(may: &Allowed<Read>) -> &'static str {
        reading(may)
    }

    #[tool]
    fn edit(may: &Allowed<Write>, _: &Allowed<Audit>) -> &'static str {
        reading(may.implied())
    }

    #[tool]
    fn whoami(caller: &Caller, session: &Session) -> String {
        assert_eq!(session.caller(), Some(caller));
        format!("{} {:?}", caller.id(), caller.claim("team"))
    }

    #[tool]
    fn greet(caller: Option<&Caller>, may: &Maybe<Allowed<Write>>) -> String {
        format!("{} {}", caller.map_or("stranger", Caller::id), may.check().is_some())
    }

    #[tool]
    fn escalate(_: &Allowed<Audit>, may: &Maybe<Allowed<Write>>) -> Result<&'static str> {
        Ok(reading(may.require()?.implied()))
    }

    #[tool]
    async fn wipe(may: &Maybe<Allowed<Write>>, user: &Elicitation) -> Result<&'static str> {
        let may = may.require()?;
        user.confirm("Sure?").await?;
        Ok(reading(may.implied()))
    }

    #[tool]
    fn export(_: &Allowed<Write>, _: &Tasks) -> &'static str {
        "exported"
    }

    #[tool]
    fn touch(uri: String, only: Option<&str>, updates: &ResourceUpdates) {
        match only {
            Some(id) => updates.notify_caller(id, uri),
            None => updates.notify(uri),
        }
    }

    #[resource("home://{user}", list = Self::homes, cache_secs = 60, cache_public)]
    fn home(
        #[arg(complete = users)] user: &str,
        caller: &Caller,
        _: &Allowed<Read>,
    ) -> Option<String> {
        (user == caller.id()).then(|| user.into())
    }

    async fn homes(&self, session: &Session, audit: &Maybe<Allowed<Audit>>) -> Vec<String> {
        let own = session.caller().expect("its handler requires one").id();
        [own].into_iter().chain(audit.check().map(|_| "everyone")).map(Into::into).collect()
    }

    #[resource("log://{day}", list = days)]
    fn log(day: u8) -> u8 {
        day
    }

    #[resource("doc://private/{name}", subscribe = Self::may_watch)]
    fn private(name: &str, _caller: &Caller) -> String {
        unreachable!("{name} is never read")
    }

    async fn may_watch(&self, name: &str, caller: &Caller) -> Result<bool> {
        Ok(name == caller.id())
    }

    #[resource("doc://{name}", cache_secs = 60, cache_public)]
    fn public(name: &str) -> &str {
        name
    }
}

fn users(caller: Option<&Caller>, typed: &Typed) -> Vec<String> {
    vec![format!("{}{}", &**typed, caller.expect("its handler requires one").id())]
}

fn days(_: &Allowed<Audit>) -> Vec<&'static str> {
    vec!["1"]
}

fn ada(scopes: &[&str]) -> Caller {
    Caller::new("ada").with_scopes(scopes.iter().copied())
}

fn with(scopes: &[&str], revision: Revision) -> Client {
    connect(Server::new(Notes).local_caller(ada(scopes)), revision, &[])
}

#[track_caller]
fn assert_challenges(response: &Response, scopes: &[&str]) {
    assert_eq!(response.error()["data"]["requiredScopes"], json!(scopes), "{response:?}");
}

fn listed(client: &mut Client, list: &str, member: &str) -> Vec<String> {
    let (mut names, mut params) = (Vec::new(), json!({}));
    loop {
        let page = client.request(&format!("{list}/list"), params).result().clone();
        names.extend(
            page[list].as_array().unwrap().iter().map(|it| it[member].as_str().unwrap().to_owned()),
        );
        let Some(cursor) = page.get("nextCursor") else { return names };
        assert_eq!(page[list].as_array().unwrap().len(), 2, "pages stay full");
        params = json!({ "cursor": cursor });
    }
}

fn updated(client: &mut Client) -> Vec<Value> {
    client.notifications().iter().filter_map(|it| it["params"].get("uri").cloned()).collect()
}

#[test]
fn a_scope_is_met_by_itself_or_by_any_that_implies_it() {
    for revision in Revision::ALL {
        for (scopes, may_look, may_edit) in [
            (&["read"][..], true, false),
            (&["write"], true, false),
            (&["write", "audit"], true, true),
            (&["admin"], true, true),
            (&["audit", "READ", "rea"], false, false),
        ] {
            let mut client = with(scopes, revision);
            assert_eq!(client.call("look", json!({})).is_ok(), may_look, "{scopes:?}");
            assert_eq!(client.call("edit", json!({})).is_ok(), may_edit, "{scopes:?}");
        }
    }
}

#[test]
fn a_challenge_names_every_scope_of_the_operation_before_any_argument_is_judged() {
    for revision in [R1, R4, R5] {
        let mut client = with(&["audit"], revision);
        assert_challenges(&client.call("edit", json!({ "unknown": 1 })), &["audit", "write"]);
        assert_challenges(&client.call("escalate", json!({})), &["audit", "write"]);
        assert_challenges(&client.read("home://ada"), &["read"]);
    }
    assert_eq!(with(&["admin"], R5).call("escalate", json!({})).text(), "read");
}

#[test]
fn with_no_caller_only_what_needs_one_is_refused() {
    for revision in [R4, R5] {
        let mut nobody = connect(Notes, revision, &[]);
        assert_fails_with(&nobody.call("whoami", json!({})), "`Server::local_caller`");
        assert_fails_with(&nobody.call("look", json!({})), "`--oauth-issuer`");
        assert_eq!(nobody.call("greet", json!({})).text(), "stranger false");
        assert_eq!(with(&["admin"], revision).call("greet", json!({})).text(), "ada true");
        let server = Server::new(Notes).local_caller(ada(&[]).with_claims([("team", 7)]));
        assert_eq!(
            connect(server, revision, &[]).call("whoami", json!({})).text(),
            "ada Some(Number(7))"
        );
    }
}

#[test]
fn a_retry_and_a_poll_are_judged_by_their_own_token() {
    let server = TestServer::new(Notes);
    let [mut writer, mut reader, mut renewed, mut bob] = [
        ada(&["write"]),
        ada(&["read"]),
        ada(&["admin"]),
        Caller::new("bob").with_scopes(["admin"]),
    ]
    .map(|it| server.connect(it, R5, &[Capability::Elicitation, Capability::Tasks]));
    let asked = writer.request("tools/call", json!({ "name": "wipe" }));
    let retry = json!({ "name": "wipe", "requestState": asked.result()["requestState"], "inputResponses": { "question": yes() } });
    assert_challenges(&reader.request("tools/call", retry.clone()), &["write"]);
    assert_fails_with(&bob.request("tools/call", retry.clone()), "another caller");
    assert_eq!(renewed.request("tools/call", retry).text(), "read");

    let task = writer.request("tools/call", json!({ "name": "export" }));
    let poll = json!({ "taskId": task.result()["taskId"], "inputResponses": {} });
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_challenges(&reader.request(method, poll.clone()), &["write"]);
        assert_fails_with(&bob.request(method, poll.clone()), "unknown or expired");
    }
    assert_eq!(renewed.request("tasks/get", poll).error(), &Value::Null);
}

#[test]
fn list_and_complete_functions_see_the_caller_and_run_only_for_those_who_may() {
    let completion = json!({ "ref": { "type": "ref/resource", "uri": "home://{user}" }, "argument": { "name": "user", "value": "~" } });
    for revision in [R4, R5] {
        for (scopes, uris) in [
            (&[][..], &[][..]),
            (&["read"], &["home://ada"]),
            (&["audit"], &["log://1"]),
            (&["admin"], &["home://ada", "home://everyone", "log://1"]),
        ] {
            assert_eq!(listed(&mut with(scopes, revision), "resources", "uri"), uris);
        }
        assert!(listed(&mut connect(Notes, revision, &[]), "resources", "uri").is_empty());
        let complete =
            |scopes| with(scopes, revision).request("completion/complete", completion.clone());
        assert_eq!(complete(&["read"]).result()["completion"]["values"], json!(["~ada"]));
        assert_challenges(&complete(&[]), &["read"]);
    }
}

#[test]
fn only_a_reader_can_subscribe_and_no_other_spelling_hears_their_updates() {
    for revision in [R4, R5] {
        let mut client = with(&["read"], revision);
        for (uri, is_accepted) in [
            ("home://ada", true),
            ("home://bob", false),
            ("home:%2F%2Fbob", false),
            ("doc://private/ada", true),
            ("doc://private/bob", false),
            // This is a public resource.
            ("doc://private%2Fbob", true),
        ] {
            assert_eq!(client.try_subscribe(uri), is_accepted, "{uri}");
        }
        for uri in
            ["home://bob", "home://ADA", "doc://private/bob", "home://%61da", "doc://private/ada"]
        {
            client.call("touch", json!({ "uri": uri }));
            client.notifications();
        }
        assert_eq!(updated(&mut client), ["home://ada", "doc://private/ada"]);
        let mut unscoped = with(&[], revision);
        assert!(!unscoped.try_subscribe("home://ada"));
        assert_eq!(
            unscoped.transcript().last().unwrap().1["error"]["data"]["requiredScopes"],
            json!(["read"])
        );
    }
}

#[test]
fn an_update_can_be_for_one_caller() {
    let server = TestServer::new(Notes);
    let mut clients = [("ada", R4), ("ada", R5), ("bob", R4), ("bob", R5)]
        .map(|(id, revision)| Client(server.connect(Caller::new(id), revision, &[])));
    clients.iter_mut().for_each(|it| it.subscribe("doc://inbox"));
    clients[2].call("touch", json!({ "uri": "doc://inbox", "only": "ada" }));
    assert_eq!(clients.each_mut().map(|it| updated(it).len()), [1, 1, 0, 0]);
}

#[test]
fn a_stream_ends_when_its_token_expires() {
    let caller = ada(&["read"]).with_expiry(SystemTime::now() + Duration::from_millis(50));
    let mut raw = Raw::open(Server::new(Notes).local_caller(caller), R5, &[]);
    raw.send(
        1,
        "subscriptions/listen",
        json!({ "notifications": { "resourceSubscriptions": ["home://bob", "home://ada"] } }),
    );
    assert_eq!(
        raw.next()["params"]["notifications"]["resourceSubscriptions"],
        json!(["home://ada"])
    );
    assert_eq!(raw.next()["result"]["resultType"], "complete");
}

#[test]
fn what_can_depend_on_the_caller_is_never_public() {
    let mut client = with(&["read"], R5);
    assert_eq!(client.read("home://ada").result()["cacheScope"], "private");
    assert_eq!(client.read("doc://a").result()["cacheScope"], "public");
    assert_eq!(client.request("resources/list", json!({})).result()["cacheScope"], "private");
}

#[test]
fn a_handler_is_listed_for_everyone_unless_unusable_ones_are_hidden() {
    for revision in [R4, R5] {
        let server = Server::new(Notes).local_caller(ada(&["read"])).page_size(2);
        assert_eq!(listed(&mut connect(server.clone(), revision, &[]), "tools", "name").len(), 8);
        let mut hiding = connect(server.hide_unusable(), revision, &[Capability::Elicitation]);
        assert_eq!(
            listed(&mut hiding, "tools", "name"),
            ["look", "whoami", "greet", "wipe", "touch"]
        );
        assert!(!hiding.call("edi", json!({})).failure().unwrap().contains("edit"));
    }
}

#[test]
fn the_manifest_shows_scopes() {
    let saved = Notes::MANIFEST.saved().unwrap();
    assert_eq!(SavedManifest::from_json(&saved.to_json()).unwrap(), saved);
    assert_eq!(saved.initial_scopes, ["read"]);
    assert_eq!(json!(saved.scopes[0]), json!({ "name": "admin", "implies": ["audit", "write"] }));
    assert_eq!(saved.scopes[2].description, "Read notes.");
    let table = saved.to_string();
    for cell in ["  Scopes\n", "  audit, write\n", "  audit, write (optional)\n", "  any caller\n"]
    {
        assert!(table.contains(cell), "{cell} in {table}");
    }
}

#[test]
fn requiring_more_is_breaking_and_requiring_less_is_not() {
    #[scope("write")]
    struct LoneWrite;

    macro_rules! saved {
        ($($option:meta)?; $($parameter:ty),*) => {{
            struct One;
            #[server($($option)?)]
            impl One {
                #[tool]
                fn one($(_: $parameter),*) {}
            }
            One::MANIFEST.saved().unwrap()
        }};
    }
    let (open, known) = (saved!(;), saved!(; &Caller));
    let (read, write) = (saved!(scopes(Write); &Allowed<Read>), saved!(; &Allowed<Write>));
    for (old, new, change) in [
        (&open, &known, "now requires a caller"),
        (&known, &read, "now requires the scope read"),
        (&read, &write, "now requires the scope write"),
        (&saved!(scopes(LoneWrite); &Allowed<Read>), &read, ""),
    ] {
        let (forward, back) = (new.changes_since(old), old.changes_since(new));
        assert!(forward.to_string().contains(change), "{forward}");
        assert_eq!(
            (forward.is_breaking(), back.is_breaking()),
            (!change.is_empty(), change.is_empty()),
            "{back}"
        );
    }
    assert_eq!(saved!(initial_scopes(Audit); &Allowed<Read>).initial_scopes, ["audit"]);
}
