//! One HTTP request: the checks of its headers, and then the decoder. The input is a method, header
//! lines, a blank line and a body. A tool must never run for a wrong host or a wrong mirror.

#![no_main]

mod server;

use std::sync::LazyLock;

use axum::{
    body::{Body, to_bytes},
    http::{HeaderName, HeaderValue, Request},
};
use mcp_caps::{
    HttpOptions,
    tokio::runtime::{Builder, Runtime},
};
use serde_json::Value;
use tower_service::Service;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

fn request(text: &str) -> Option<Request<Body>> {
    let (head, body) = text.split_once("\n\n")?;
    let mut lines = head.lines();
    let mut request =
        Request::builder().method(lines.next()?).body(Body::from(body.to_owned())).ok()?;
    for (name, value) in lines.filter_map(|it| it.split_once(": ")) {
        let name = HeaderName::try_from(name).ok()?;
        request.headers_mut().append(name, HeaderValue::try_from(value).ok()?);
    }
    Some(request)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(request) = request(text) else { return };
    let headers = request.headers().clone();
    let options = HttpOptions::default().allow_origin("https://app.example");
    let body = RUNTIME.block_on(async {
        let mut service = server::server().http_service(&options).unwrap();
        let Ok(response) = service.call(request).await;
        service.shut_down().await;
        to_bytes(response.into_body(), usize::MAX).await.unwrap()
    });
    let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
    if let Some(result) = reply["result"]["content"][0]["text"].as_str() {
        let host = headers["host"].to_str().unwrap().to_ascii_lowercase();
        assert!(["localhost", "127.0.0.1", "::1"].iter().any(|it| host.contains(it)));
        assert!(headers.contains_key("mcp-name") && headers.contains_key("mcp-method"));
        assert!(!result.starts_with("Some") || headers.contains_key("mcp-param-region"));
    }
});
