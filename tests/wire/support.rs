//! The test kit's clients, wrapped to validate what they receive.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::{Arc, LazyLock, Mutex},
};

use jsonschema::Validator;
pub use mcp_caps::{
    Capability,
    Revision::{
        self, V2024_11_05 as R1, V2025_03_26 as R2, V2025_06_18 as R3, V2025_11_25 as R4,
        V2026_07_28 as R5,
    },
    Server,
    prelude::*,
    testing::{Answer, Response},
};
use mcp_caps::{
    Declaration, Negotiation,
    testing::{TestClient, Wire},
};
pub use serde_json::Value;

/// With this variable set, the suite runs over HTTP.
pub const OVER_HTTP: &str = "WIRE_OVER_HTTP";

pub fn wire(server: impl Into<Server>) -> Wire {
    match std::env::var_os(OVER_HTTP) {
        #[cfg(feature = "http")]
        Some(_) => Wire::over_http(server),
        _ => Wire::new(server),
    }
}

pub struct Client(pub TestClient);

pub fn connect(
    server: impl Into<Server>,
    revision: Revision,
    capabilities: &[Capability],
) -> Client {
    declaring(server, revision, Declaration::of(capabilities).to_json())
}

pub fn declaring(server: impl Into<Server>, revision: Revision, capabilities: Value) -> Client {
    Client(TestClient::on(wire(server), Negotiation::new(revision, capabilities)))
}

impl Deref for Client {
    type Target = TestClient;

    fn deref(&self) -> &TestClient {
        &self.0
    }
}

impl DerefMut for Client {
    fn deref_mut(&mut self) -> &mut TestClient {
        &mut self.0
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.transcript()
                .iter()
                .for_each(|(method, message)| validate(self.revision(), method, message));
        }
    }
}

/// A connection on which the test decides the order of messages.
pub struct Raw {
    pub wire: Wire,
    pub revision: Revision,
    pub capabilities: Value,
    methods: HashMap<String, String>,
}

impl Raw {
    pub fn unopened(
        server: impl Into<Server>,
        revision: Revision,
        capabilities: &[Capability],
    ) -> Self {
        Self::on(wire(server), revision, capabilities)
    }

    pub fn open(
        server: impl Into<Server>,
        revision: Revision,
        capabilities: &[Capability],
    ) -> Self {
        Self::unopened(server, revision, capabilities).opened()
    }

    pub fn on(wire: Wire, revision: Revision, capabilities: &[Capability]) -> Self {
        let capabilities = Declaration::of(capabilities).to_json();
        Self { wire, revision, capabilities, methods: HashMap::new() }
    }

    pub fn opened(mut self) -> Self {
        if self.revision.has_handshake() {
            self.ask("initialize", initialize(self.revision.as_str(), self.capabilities.clone()));
            self.wire.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        self
    }

    pub fn message(&mut self, id: impl Into<Value>, method: &str, mut params: Value) -> Value {
        if !self.revision.has_handshake() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] =
                self.revision.as_str().into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        let id = id.into();
        self.methods.insert(id.to_string(), method.into());
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
    }

    pub fn send(&mut self, id: impl Into<Value>, method: &str, params: Value) {
        let message = self.message(id, method, params);
        self.wire.send(&message);
    }

    pub fn call(&mut self, id: impl Into<Value>, tool: &str, arguments: Value) {
        self.send(id, "tools/call", json!({ "name": tool, "arguments": arguments }));
    }

    pub fn cancel(&self, id: impl Into<Value>) {
        self.wire.send(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id.into() } }));
    }

    pub fn reply(&self, question: &Value, result: Value) {
        self.wire.send(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }));
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send("only", method, params);
        let reply = self.next();
        assert_eq!(reply["id"], "only", "{reply}");
        reply
    }

    pub fn next(&self) -> Value {
        self.receive().expect("the server has stopped")
    }

    /// Ends the input, and gives every message still to come.
    pub fn finish(mut self) -> Vec<Value> {
        self.wire.close();
        std::iter::from_fn(|| self.receive()).collect()
    }

    fn receive(&self) -> Option<Value> {
        let received = self.wire.receive()?;
        for message in received.as_array().map_or(std::slice::from_ref(&received), Vec::as_slice) {
            let method = self.methods.get(&message["id"].to_string());
            validate(self.revision, method.map_or("ping", String::as_str), message);
        }
        Some(received)
    }
}

pub fn initialize(version: &str, capabilities: Value) -> Value {
    json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": { "name": "raw", "version": "0" } })
}

pub fn yes() -> Value {
    json!({ "action": "accept", "content": { "confirm": true } })
}

pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {reply}"))
}

#[track_caller]
pub fn assert_fails_with(response: &Response, words: &str) {
    let failure = response.failure().unwrap_or_else(|| panic!("it succeeded: {response:?}"));
    assert!(failure.contains(words), "{failure:?} lacks {words:?}");
}

/// Waits for something that another thread will do.
#[track_caller]
pub fn eventually(is_so: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(2));
    assert!((0..10_000).any(|_| is_so() || (pause(), false).1), "it never happened");
}

fn validate(revision: Revision, method: &str, message: &Value) {
    let result = &message["result"];
    let definition = match (message.get("method"), message.get("id"), method) {
        (Some(_), Some(_), _) => return validate_as(revision, "ServerRequest", message),
        (Some(_), None, _) => return validate_as(revision, "ServerNotification", message),
        _ if result.is_null() && revision < R4 => {
            return validate_as(revision, "JSONRPCError", message);
        }
        _ if result.is_null() => return validate_as(revision, "JSONRPCErrorResponse", message),
        _ if result["resultType"] == "input_required" => "InputRequiredResult",
        _ if result["resultType"] == "task" => "Result",
        (.., "server/discover") => return validate_as(R5, "DiscoverResult", result),
        (.., "initialize") => "InitializeResult",
        (.., "tools/list") => "ListToolsResult",
        (.., "tools/call") => "CallToolResult",
        (.., "prompts/list") => "ListPromptsResult",
        (.., "prompts/get") => "GetPromptResult",
        (.., "resources/list") => "ListResourcesResult",
        (.., "resources/templates/list") => "ListResourceTemplatesResult",
        (.., "resources/read") => "ReadResourceResult",
        (.., "completion/complete") => "CompleteResult",
        (.., "subscriptions/listen") => "SubscriptionsListenResult",
        _ => "Result",
    };
    validate_as(revision, definition, result);
}

fn validate_as(revision: Revision, definition: &'static str, value: &Value) {
    type Compiled = HashMap<(Revision, &'static str), Arc<Validator>>;
    static COMPILED: LazyLock<Mutex<Compiled>> = LazyLock::new(Mutex::default);

    let Ok(folder) = std::env::var("MCP_SCHEMA_DIR") else { return };
    let compile = || {
        let mut schema: Value =
            serde_json::from_slice(&std::fs::read(format!("{folder}/{revision}.json")).unwrap())
                .unwrap();
        let section = if schema.get("$defs").is_some() { "$defs" } else { "definitions" };
        schema["$ref"] = format!("#/{section}/{definition}").into();
        Arc::new(jsonschema::validator_for(&schema).unwrap())
    };
    let validator =
        COMPILED.lock().unwrap().entry((revision, definition)).or_insert_with(compile).clone();
    if let Err(error) = validator.validate(value) {
        panic!("not a {definition} of {revision}: {error}\n{value}");
    }
}
