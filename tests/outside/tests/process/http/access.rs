//! `Host`, `Origin`, the token and CORS.

use super::*;

#[test]
fn host_origin_and_token_are_checked() {
    let options = HttpOptions::default()
        .bearer_token("open sesame")
        .allow_host("mcp.example")
        .allow_origin("https://app.example");
    let address = nested(Limits::default(), options);
    let token = ("authorization", "Bearer open sesame");
    for (headers, status) in [
        (&[token][..], 200),
        (&[], 401),
        (&[("authorization", "Bearer open")], 401),
        (&[token, ("host", "other.example")], 403),
        (&[token, ("host", "mcp.example"), ("origin", "https://app.example")], 200),
        (&[token, ("origin", "https://app.example:8443")], 403),
        (&[token, ("origin", "http://localhost:5173")], 200),
    ] {
        assert_eq!(post(address, headers, &echo()).status, status, "{headers:?}");
    }
}

#[test]
fn an_address_beyond_loopback_is_refused_without_a_token() {
    let output =
        server().args(["--http", "0.0.0.0:0"]).env_remove("MCP_CAPS_TOKEN").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("not a loopback address"));
}

#[test]
fn host_and_origin_are_checked_before_the_token_and_the_body() {
    let limits = Limits { message_bytes: 10, ..Limits::default() };
    let address = nested(limits, HttpOptions::default().bearer_token("open sesame"));
    for wrong in [
        ("host", "other.example"),
        ("host", "localhost.other.example"),
        ("host", "localhost:80@other.example"),
        ("origin", "http://localhost.other.example"),
        ("origin", "null"),
    ] {
        assert_eq!(post(address, &[wrong], &echo()).status, 403, "{wrong:?}");
    }
    assert_eq!(post(address, &[("host", "[::1]:80")], &echo()).status, 401);
}

#[test]
fn only_an_origin_that_was_named_gets_cors_headers() {
    let options =
        HttpOptions::default().bearer_token("open sesame").allow_origin("https://app.example/");
    let address = nested(Limits::default(), options);
    let preflight = |origin| {
        let headers = [
            ("origin", origin),
            ("access-control-request-method", "POST"),
            ("access-control-request-headers", "authorization,mcp-param-region"),
        ];
        request(address, "OPTIONS", &headers, "")
    };
    let allowed = preflight("https://app.example");
    assert_eq!(
        (allowed.status, allowed.header("access-control-allow-headers")),
        (200, Some("authorization,mcp-param-region"))
    );
    for (token, status) in [("", 401), ("Bearer open sesame", 200)] {
        let from = |origin| post(address, &[("origin", origin), ("authorization", token)], &echo());
        let (named, local) = (from("https://app.example"), from("http://localhost:5173"));
        assert_eq!((named.status, local.status), (status, status));
        assert_eq!(named.header("access-control-allow-origin"), Some("https://app.example"));
        assert_eq!(
            named.header("access-control-expose-headers"),
            Some("mcp-session-id,www-authenticate")
        );
        assert_eq!(local.header("access-control-allow-origin"), None);
    }
    for origin in ["http://localhost:5173", "https://other.example"] {
        assert_eq!(preflight(origin).header("access-control-allow-origin"), None);
    }
}
