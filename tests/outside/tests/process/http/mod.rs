//! A client on a bare socket, and the servers that it is pointed at.

mod access;
mod issuer;
mod load;
mod oauth;
mod requests;
mod sessions;
mod stopping;
mod streams;

use std::{
    fmt::Write as _,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpStream},
    process::{Child, Command, Stdio},
};

use axum::{Router, extract::Request, middleware::map_request};
use caps::{Caller, HttpOptions, HttpService, Limits, Server, tokio};
use serde_json::{Value, json};

use crate::{call, initialize, server, stateless, text};

struct Response {
    status: u16,
    session: Option<String>,
    head: Vec<String>,
    body: BufReader<TcpStream>,
}

impl Response {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn lines(&mut self) -> impl Iterator<Item = String> {
        (&mut self.body).lines().map(Result::unwrap)
    }

    /// The id of a stream's next event.
    fn event_id(&mut self) -> String {
        self.lines().find_map(|line| line.strip_prefix("id: ").map(Into::into)).unwrap()
    }

    fn skip_notices(&mut self) -> Value {
        std::iter::repeat_with(|| self.next()).find(|it| it.get("id").is_some()).unwrap()
    }

    /// The next message, of a JSON body or of a stream.
    fn next(&mut self) -> Value {
        self.lines()
            .find_map(|line| serde_json::from_str(line.trim_start_matches("data: ")).ok())
            .unwrap()
    }
}

/// A header that is given as empty is left out.
fn post(address: SocketAddr, headers: &[(&str, &str)], message: &Value) -> Response {
    let mut all = vec![
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ];
    if let Some(version) =
        message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
    {
        let name = message["params"]["name"]
            .as_str()
            .or(message["params"]["taskId"].as_str())
            .unwrap_or_default();
        all.extend([
            ("mcp-protocol-version", version),
            ("mcp-method", message["method"].as_str().unwrap()),
            ("mcp-name", name),
        ]);
    }
    all.retain(|(name, _)| headers.iter().all(|it| it.0 != *name));
    request(address, "POST", &[&all, headers].concat(), &message.to_string())
}

/// `method` can be followed by a path.
fn request(address: SocketAddr, method: &str, headers: &[(&str, &str)], body: &str) -> Response {
    let host = headers.iter().all(|it| it.0 != "host").then_some(("host", "localhost"));
    // HTTP/1.0 has no chunks to decode.
    let path = if method.contains(' ') { "" } else { " /mcp" };
    let mut request = format!("{method}{path} HTTP/1.0\r\n");
    for (name, value) in headers.iter().chain(&host).filter(|it| !it.1.is_empty()) {
        write!(request, "{name}: {value}\r\n").unwrap();
    }
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .write_all(format!("{request}content-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .unwrap();
    let mut body = BufReader::new(stream);
    let head: Vec<String> =
        (&mut body).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let session =
        head.iter().find_map(|line| line.strip_prefix("mcp-session-id: ")).map(Into::into);
    Response { status: head[0].split(' ').nth(1).unwrap().parse().unwrap(), session, head, body }
}

/// Nests the fixture in an axum app whose middleware takes the caller from the header `user`.
fn nested(limits: Limits, options: HttpOptions) -> SocketAddr {
    nested_until(std::future::pending(), limits, options)
}

fn nested_until(
    stop: impl Future<Output = ()> + Send + 'static,
    limits: Limits,
    options: HttpOptions,
) -> SocketAddr {
    let identify = async |mut request: Request| {
        let caller = request.headers().get("user").map(|it| Caller::new(it.to_str().unwrap()));
        caller.map(|caller| request.extensions_mut().insert(caller));
        request
    };
    app(limits, options, move |service, router| {
        tokio::spawn(async move {
            stop.await;
            service.shut_down().await;
        });
        router.layer(map_request(identify))
    })
}

fn app(
    limits: Limits,
    options: HttpOptions,
    finish: impl FnOnce(HttpService, Router) -> Router + Send + 'static,
) -> SocketAddr {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let server = Server::new(outside::Fixture::default()).limits(limits);
            let service = server.http_service(&options).unwrap();
            let app = finish(service.clone(), Router::new().nest_service("/mcp", service));
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
        })
    });
    address
}

/// The fixture as a process, under `--http`.
fn listening() -> (Child, SocketAddr) {
    listening_as(&mut server())
}

fn listening_as(command: &mut Command) -> (Child, SocketAddr) {
    let mut child = command.args(["--http", "127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
    let banner = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    (child, banner.split('/').nth(2).unwrap().parse().unwrap())
}

fn open_session(address: SocketAddr, headers: &[(&str, &str)], capabilities: &Value) -> String {
    open_session_on("2025-11-25", address, headers, capabilities)
}

fn open_session_on(
    revision: &str,
    address: SocketAddr,
    headers: &[(&str, &str)],
    capabilities: &Value,
) -> String {
    let mut opening = initialize(capabilities);
    opening["params"]["protocolVersion"] = revision.into();
    let session = post(address, headers, &opening).session.unwrap();
    let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(
        post(address, &[headers, &[("mcp-session-id", &session)]].concat(), &initialized).status,
        202
    );
    session
}

fn echo() -> Value {
    stateless(call(1, "echo", &json!({})))
}

fn await_lingering(address: SocketAddr, count: &str) {
    let lingering = stateless(call(1, "lingering", &json!({})));
    let mut replies = std::iter::repeat_with(|| post(address, &[], &lingering).next()).take(5000);
    assert!(replies.any(|it| text(&it) == count), "never {count} lingering");
}
