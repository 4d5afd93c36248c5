//! The server as an OAuth resource server.

use std::{io::Read, mem::DropGuard};

use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp as now};

use super::{
    issuer::{Issuer, Key},
    *,
};
use crate::attempts;

const PUBLIC_URL: &str = "https://vault.example/mcp";
const METADATA: &str =
    r#"resource_metadata="https://vault.example/.well-known/oauth-protected-resource/mcp""#;
const RFC_8414: &str = "/.well-known/oauth-authorization-server";

struct Deployment {
    server: DropGuard<Child, fn(Child)>,
    address: SocketAddr,
    issuer: Issuer,
    key: Key,
}

impl Deployment {
    fn new() -> Self {
        Self::with("", RFC_8414, |_, _| {})
    }

    fn with(path: &str, discovery: &'static str, prepare: fn(&mut Command, &Issuer)) -> Self {
        let (key, mut command) = (Key::new("first", Algorithm::ES256), server());
        let issuer = Issuer::start(path, discovery, &key);
        command.env("VAULT", "1").args([
            "--oauth-issuer",
            issuer.url.trim_end_matches('/'),
            "--public-url",
            PUBLIC_URL,
        ]);
        prepare(&mut command, &issuer);
        let (child, address) = listening_as(&mut command);
        Self {
            server: DropGuard::new(child, |mut it| drop((it.kill(), it.wait()))),
            address,
            issuer,
            key,
        }
    }

    /// Claims that are right, but for `changes`. A null removes one.
    fn claims(&self, changes: &Value) -> Value {
        let mut claims = json!({ "iss": self.issuer.url, "aud": PUBLIC_URL, "sub": "ada", "exp": now() + 600, "scope": "vault:read" });
        let all = claims.as_object_mut().unwrap();
        all.extend(changes.as_object().unwrap().clone());
        all.retain(|_, it| !it.is_null());
        claims
    }

    fn token(&self, changes: &Value) -> String {
        self.key.sign(&self.claims(changes))
    }

    fn call(&self, token: &str, tool: &str) -> Response {
        let headers = [("authorization", &*format!("Bearer {token}")), ("host", "vault.example")];
        post(self.address, &headers, &stateless(call(1, tool, &json!({}))))
    }

    fn status(&self, token: &str) -> u16 {
        self.call(token, "whoami").status
    }
}

#[test]
fn a_client_with_no_token_is_told_where_to_log_in() {
    let deployed = Deployment::new();
    let in_query = format!("POST /mcp?access_token={}", deployed.token(&json!({})));
    for method in ["POST", "GET", "DELETE", &in_query] {
        let refused = request(deployed.address, method, &[], "");
        let expected = format!(r#"Bearer scope="vault:read", {METADATA}"#);
        assert_eq!((refused.status, refused.header("www-authenticate")), (401, Some(&*expected)));
    }
    for path in ["", "/mcp"] {
        let get = format!("GET /.well-known/oauth-protected-resource{path}");
        assert_eq!(
            request(deployed.address, &get, &[], "").next(),
            json!({
                "resource": PUBLIC_URL, "resource_name": "vault", "bearer_methods_supported": ["header"],
                "scopes_supported": ["vault:read"], "authorization_servers": [deployed.issuer.url],
            })
        );
    }
}

#[test]
fn each_kind_of_bad_token_is_refused_with_its_reason_and_none_is_logged() {
    let mut deployed = Deployment::with("", RFC_8414, |command, _| {
        command.env("RUST_LOG", "mcp_caps_core=trace");
    });
    let (good, claims) = (deployed.token(&json!({})), deployed.claims(&json!({})));
    let parts = |token: &str| token.split('.').map(String::from).collect::<Vec<_>>();
    let (right, raised) =
        (parts(&good), parts(&deployed.token(&json!({ "scope": "vault:write" }))));
    let shared_secret = Key {
        header: Header { kid: Some("first".into()), ..Header::new(Algorithm::HS256) },
        secret: EncodingKey::from_secret(deployed.key.published().to_string().as_bytes()).unwrap(),
    };
    let mut bad = vec![
        (format!("{}.{}.{}", right[0], raised[1], right[2]), "not signed by the issuer"),
        (format!("{}.{}.", right[0], right[1]), "not signed by the issuer"),
        // The header is `{"alg":"none"}`.
        (format!("eyJhbGciOiJub25lIn0.{}.", right[1]), "not a signed JWT"),
        (shared_secret.sign(&claims), "not signed with a public key"),
        (Key::new("first", Algorithm::ES256).sign(&claims), "not signed by the issuer"),
        (Key::new("other", Algorithm::ES256).sign(&claims), "not signed by the issuer"),
        ("opaque-token".into(), "does not introspect"),
        ("x".repeat(20_000), "at most 16 KiB"),
    ];
    bad.extend(
        [
            (json!({ "iss": "https://other.example" }), "another issuer"),
            (json!({ "iss": null }), "another issuer"),
            (json!({ "aud": "https://vault.example/other" }), "audience differs"),
            (json!({ "aud": null }), "audience differs"),
            (json!({ "exp": now() - 1 }), "has expired"),
            (json!({ "exp": null }), "no expiry"),
            (json!({ "exp": "never" }), "no expiry"),
            (json!({ "nbf": now() + 300 }), "not valid yet"),
            (json!({ "sub": null }), "no subject"),
            (json!({ "sub": "" }), "no subject"),
            (json!({ "cnf": { "jkt": "a key" } }), "DPoP"),
        ]
        .map(|(changes, reason)| (deployed.token(&changes), reason)),
    );
    assert_eq!(deployed.status(&good), 200);
    for (token, reason) in &bad {
        let refused = deployed.call(token, "whoami");
        let challenge = refused.header("www-authenticate").unwrap_or_else(|| panic!("{reason}"));
        assert_eq!(refused.status, 401, "{reason}");
        assert!(
            [r#"error="invalid_token""#, reason, METADATA].iter().all(|it| challenge.contains(it)),
            "{reason}: {challenge}"
        );
    }
    let twice = format!("Bearer {good}");
    assert_eq!(post(deployed.address, &[("authorization", &*twice); 2], &echo()).status, 401);

    let mut log = String::new();
    deployed.server.kill().unwrap();
    deployed.server.stderr.take().unwrap().read_to_string(&mut log).unwrap();
    assert!(
        log.contains("has expired") && !log.contains("eyJ") && !log.contains("opaque-token"),
        "{log}"
    );
}

#[test]
fn claims_are_read_in_each_form_that_issuers_write() {
    let deployed = Deployment::new();
    for changes in [
        json!({ "scope": "openid  vault:write" }),
        json!({ "scope": ["vault:read"] }),
        json!({ "scope": null, "scp": "vault:read" }),
        json!({ "scope": "openid", "scp": ["other", "vault:read"] }),
        json!({ "aud": ["other", format!("{PUBLIC_URL}/")], "nbf": now() + 5 }),
    ] {
        assert_eq!(deployed.status(&deployed.token(&changes)), 200, "{changes}");
    }
    let token = deployed.token(&json!({ "email": "ada@example.com" }));
    assert_eq!(text(&deployed.call(&token, "whoami").next()), r#"ada "ada@example.com""#);
    let unnamed =
        Key { header: Header::new(Algorithm::ES256), secret: deployed.key.secret.clone() };
    assert_eq!(deployed.status(&unnamed.sign(&deployed.claims(&json!({})))), 200);

    let named = Deployment::with("", RFC_8414, |command, _| {
        command.args(["--oauth-audience", "api://vault"]);
    });
    assert_eq!(
        [json!({ "aud": "api://vault" }), json!({})].map(|it| named.status(&named.token(&it))),
        [200, 401]
    );
}

#[test]
fn an_issuer_is_found_in_each_standard_place() {
    for (path, discovery) in [
        ("/", "/.well-known/openid-configuration"),
        ("/tenant", "/.well-known/oauth-authorization-server/tenant"),
        ("/tenant", "/.well-known/openid-configuration/tenant"),
        ("/tenant/", "/tenant/.well-known/openid-configuration"),
    ] {
        let deployed = Deployment::with(path, discovery, |_, _| {});
        assert_eq!(deployed.status(&deployed.token(&json!({}))), 200, "{discovery}");
    }
}

#[test]
fn too_little_scope_is_challenged_in_both_eras_and_a_session_survives_the_new_token() {
    let deployed = Deployment::new();
    let [reader, writer, bob] =
        [json!({}), json!({ "scope": "vault:write" }), json!({ "sub": "bob" })]
            .map(|it| format!("Bearer {}", deployed.token(&it)));
    let session = open_session(deployed.address, &[("authorization", &reader)], &json!({}));
    let expected = format!(r#"Bearer error="insufficient_scope", scope="vault:write", {METADATA}"#);
    for tool in ["store", "store_if_allowed"] {
        let message = call(1, tool, &json!({}));
        for (session, message) in [(&*session, message.clone()), ("", stateless(message))] {
            let with = |token| {
                post(
                    deployed.address,
                    &[("authorization", token), ("mcp-session-id", session)],
                    &message,
                )
            };
            let refused = with(&reader);
            assert_eq!(
                (refused.status, refused.header("www-authenticate")),
                (403, Some(&*expected))
            );
            assert_eq!(with(&writer).next()["result"]["isError"], false);
            assert_eq!(with(&bob).status, if session.is_empty() { 403 } else { 404 });
        }
    }
}

#[test]
fn a_sessions_stream_needs_the_scopes_of_its_subscriptions_and_ends_with_its_token() {
    let deployed = Deployment::new();
    let bearer = |changes| format!("Bearer {}", deployed.token(&changes));
    let lasting = bearer(json!({}));
    let session = open_session(deployed.address, &[("authorization", &lasting)], &json!({}));
    let headers = |token| [("authorization", token), ("mcp-session-id", &*session)];
    let subscribe = json!({ "jsonrpc": "2.0", "id": 1, "method": "resources/subscribe", "params": { "uri": "vault://ledger" } });
    assert_eq!(post(deployed.address, &headers(&*lasting), &subscribe).next()["result"], json!({}));
    post(deployed.address, &headers(&lasting), &call(2, "touch", &json!({}))).next();

    let (unscoped, brief) = (bearer(json!({ "scope": "" })), bearer(json!({ "exp": now() + 3 })));
    assert_eq!(request(deployed.address, "GET", &headers(&unscoped), "").status, 403);
    let mut stream = request(deployed.address, "GET", &headers(&brief), "");
    assert_eq!(stream.next()["params"]["uri"], "vault://ledger");
    stream.lines().for_each(drop);

    let (writer, mut to_draft) = (bearer(json!({ "scope": "vault:write" })), subscribe.clone());
    to_draft["params"]["uri"] = "vault://draft".into();
    assert_eq!(post(deployed.address, &headers(&writer), &to_draft).status, 200);
    assert_eq!(request(deployed.address, "GET", &headers(&lasting), "").status, 403);
    assert!(
        attempts().any(|_| request(deployed.address, "GET", &headers(&brief), "").status == 401)
    );
}

#[test]
fn a_weaker_token_can_neither_resume_a_call_nor_answer_its_question() {
    let deployed = Deployment::new();
    let [reader, writer] = [json!({}), json!({ "scope": "vault:write" })]
        .map(|it| format!("Bearer {}", deployed.token(&it)));
    let session = open_session(
        deployed.address,
        &[("authorization", &reader)],
        &json!({ "elicitation": {} }),
    );
    let headers = |token| vec![("authorization", token), ("mcp-session-id", &*session)];
    for (token, status, outcome) in [(&*reader, 403, "was not granted"), (&*writer, 200, "burnt")] {
        let mut stream = post(deployed.address, &headers(&*writer), &call(1, "burn", &json!({})));
        let (start, question) = (stream.event_id(), stream.next());
        post(
            deployed.address,
            &headers(token),
            &json!({ "jsonrpc": "2.0", "id": question["id"], "result": crate::yes() }),
        );
        assert!(text(&stream.next()).contains(outcome));
        let resuming =
            [("authorization", token), ("mcp-session-id", &session), ("last-event-id", &start)];
        assert_eq!(request(deployed.address, "GET", &resuming, "").status, status);
    }
}

#[test]
fn a_new_key_is_fetched_at_once_and_unknown_ones_at_a_limited_rate() {
    let deployed = Deployment::new();
    let claims = deployed.claims(&json!({}));
    assert_eq!(deployed.status(&deployed.key.sign(&claims)), 200);
    let second = Key::new("second", Algorithm::EdDSA);
    deployed.issuer.state().keys = vec![second.published()];
    assert_eq!(deployed.status(&second.sign(&claims)), 200);
    assert_eq!(deployed.issuer.times_asked("/keys"), 2);
    assert_eq!(
        deployed.status(&deployed.token(&json!({ "jti": "signed with the withdrawn key" }))),
        401
    );
    for id in 0..100 {
        assert_eq!(
            deployed.status(&Key::new(&id.to_string(), Algorithm::ES256).sign(&claims)),
            401
        );
    }
    assert!(deployed.issuer.times_asked("/keys") < 10);
}

#[test]
fn while_the_issuer_is_down_known_keys_work_and_the_rest_is_503() {
    let deployed = Deployment::with("", RFC_8414, |_, issuer| issuer.state().is_down = true);
    let token = deployed.token(&json!({}));
    assert_eq!(deployed.status(&token), 503);
    deployed.issuer.state().is_down = false;
    assert!(attempts().any(|_| deployed.status(&token) == 200));

    deployed.issuer.state().is_down = true;
    let unknown = Key::new("second", Algorithm::ES256).sign(&deployed.claims(&json!({})));
    assert_eq!([deployed.status(&unknown), deployed.status(&unknown)], [503; 2]);
    assert_eq!(deployed.status(&deployed.token(&json!({ "sub": "bob" }))), 200);
}

#[test]
fn an_opaque_token_is_introspected_and_remembered() {
    let deployed = Deployment::with("", RFC_8414, |command, _| {
        command
            .envs([("MCP_CAPS_OAUTH_CLIENT_ID", "id"), ("MCP_CAPS_OAUTH_CLIENT_SECRET", "secret")]);
    });
    deployed.issuer.state().opaque = json!({
        "good": deployed.claims(&json!({ "active": true, "iss": null })),
        "later": deployed.claims(&json!({ "active": true })),
        "revoked": deployed.claims(&json!({ "active": false })),
        "foreign": deployed.claims(&json!({ "active": true, "aud": "https://other.example" })),
        "refresh": deployed.claims(&json!({ "active": true, "token_type": "refresh_token" })),
    });
    assert_eq!(
        ["good", "good", "revoked", "foreign", "refresh", "unknown"].map(|it| deployed.status(it)),
        [200, 200, 401, 401, 401, 401]
    );
    assert_eq!(deployed.issuer.times_asked("/introspect"), 5);
    deployed.issuer.state().is_down = true;
    assert_eq!(["good", "later"].map(|it| deployed.status(it)), [200, 503]);
}

#[test]
fn settings_that_are_unsafe_or_incomplete_stop_the_start() {
    let public = ["--public-url", PUBLIC_URL];
    for (arguments, variable, words) in [
        (
            &["--oauth-issuer", "http://login.invalid", public[0], public[1]][..],
            "VAULT",
            "must begin with https://",
        ),
        (
            &["--oauth-issuer", "https://login.invalid", public[0], "http://vault.example"],
            "VAULT",
            "must begin with https://",
        ),
        (&["--oauth-issuer", "login.invalid", public[0], public[1]], "VAULT", "is no URL"),
        (&["--oauth-issuer", "https://login.invalid"], "VAULT", "pass --public-url"),
        (&["--oauth-audience", "vault"], "VAULT", "pass --oauth-issuer"),
        (
            &["--oauth-issuer", "https://login.invalid", public[0], public[1]],
            "MCP_CAPS_TOKEN",
            "unset MCP_CAPS_TOKEN",
        ),
        (
            &["--oauth-issuer", "https://login.invalid", public[0], public[1]],
            "MCP_CAPS_OAUTH_CLIENT_ID",
            "set both",
        ),
    ] {
        let output = server()
            .args(["--http", "127.0.0.1:0"])
            .args(arguments)
            .env(variable, "1")
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && error.contains(words), "{error}");
    }
}

#[test]
fn the_local_caller_never_applies_on_http() {
    let (mut child, address) = listening_as(server().env("VAULT", "1"));
    let refused = post(address, &[], &stateless(call(1, "store", &json!({}))));
    drop((child.kill(), child.wait()));
    assert_eq!(
        (refused.status, refused.header("www-authenticate")),
        (401, Some(r#"Bearer scope="vault:write""#))
    );
}

#[test]
fn an_axum_app_verifies_tokens_and_serves_the_metadata() {
    let key = Key::new("first", Algorithm::ES256);
    let issuer = Issuer::start("", RFC_8414, &key);
    let options = HttpOptions::default().oauth_issuer(&issuer.url).public_url(PUBLIC_URL);
    let address = app(Limits::default(), options, |service, router| {
        service
            .metadata_paths()
            .iter()
            .fold(router, |router, path| router.route_service(path, service.clone()))
    });
    let token = key
        .sign(&json!({ "iss": issuer.url, "aud": PUBLIC_URL, "sub": "ada", "exp": now() + 600 }));
    let status =
        |credentials: &str| post(address, &[("authorization", credentials)], &echo()).status;
    assert_eq!([status(""), status(&format!("bearer {token}"))], [401, 200]);
    assert_eq!(
        request(address, "GET /.well-known/oauth-protected-resource/mcp", &[], "").next()["resource"],
        PUBLIC_URL
    );
}
