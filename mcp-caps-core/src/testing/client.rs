use std::{collections::VecDeque, time::Duration};

use serde_json::{Map, Value, json};

use super::{Answer, Response, Wire, answer::Scripted};
use crate::{
    schema::members,
    server::Server,
    vocabulary::{Capability, ClientProfile, Declaration, Negotiation, Revision},
};

/// An in-memory client. Its requests go through the server's real dispatch.
///
/// It opts in to everything that the server offers: logs, progress and list changes.
pub struct TestClient {
    wire: Wire,
    name: String,
    negotiation: Negotiation,
    introduction: Value,
    requests_sent: u64,
    script: VecDeque<Answer>,
    questions: Vec<Value>,
    notifications: Vec<Value>,
    transcript: Vec<(String, Value)>,
    attendant: Option<Box<dyn Attendant>>,
}

/// Stands in for the script, and is told what a test would look up afterwards.
pub(crate) trait Attendant: Send {
    /// `None` if it has no answer.
    fn answer(&mut self, method: &str, params: &Value) -> Option<Value>;
    fn notice(&mut self, method: &str, params: &Value);
}

impl TestClient {
    /// Connects as a known client.
    pub fn new(server: impl Into<Server>, profile: &ClientProfile) -> Self {
        Self::connect(Wire::new(server), profile.name(), profile.negotiation())
    }

    /// Connects on `revision`, declaring `capabilities`.
    pub fn with(
        server: impl Into<Server>,
        revision: Revision,
        capabilities: &[Capability],
    ) -> Self {
        Self::declaring(server, revision, Declaration::of(capabilities).to_json())
    }

    /// Connects on `revision`, declaring this exact `capabilities` object.
    pub fn declaring(server: impl Into<Server>, revision: Revision, capabilities: Value) -> Self {
        Self::on(Wire::new(server), Negotiation::new(revision, capabilities))
    }

    /// Connects on a wire of your choice, such as one over HTTP.
    pub fn on(wire: Wire, negotiation: Negotiation) -> Self {
        Self::connect(wire, "test", negotiation)
    }

    /// It waits for the server as long as that takes.
    pub(crate) fn attended(
        server: Server,
        profile: &ClientProfile,
        attendant: Box<dyn Attendant>,
    ) -> Self {
        let mut wire = Wire::new(server);
        wire.patience = Duration::MAX;
        Self {
            attendant: Some(attendant),
            ..Self::connect(wire, profile.name(), profile.negotiation())
        }
    }

    /// Waits for the server to stop.
    pub(crate) fn finish(mut self) {
        self.wire.close();
        while self.wire.receive().is_some() {}
    }

    fn connect(wire: Wire, name: &str, negotiation: Negotiation) -> Self {
        let mut client = Self {
            wire,
            name: name.into(),
            negotiation,
            introduction: Value::Null,
            requests_sent: 0,
            script: VecDeque::new(),
            questions: Vec::new(),
            notifications: Vec::new(),
            transcript: Vec::new(),
            attendant: None,
        };
        if client.revision().has_handshake() {
            let params = json!({
                "protocolVersion": client.revision().as_str(),
                "capabilities": client.negotiation.declared(),
                "clientInfo": client.info(),
            });
            client.introduction = client.request("initialize", params).result().clone();
            client.notify("notifications/initialized", json!({}));
            if client.advertised().get("logging").is_some() {
                client.request("logging/setLevel", json!({ "level": "debug" }));
            }
        } else {
            client.introduction = client.request("server/discover", json!({})).result().clone();
            if ["tools", "prompts", "resources"]
                .iter()
                .any(|it| client.advertised()[it]["listChanged"] == true)
            {
                let first = client.listen(&json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true }));
                assert!(first.get("error").is_none(), "could not listen: {first}");
            }
        }
        client
    }

    /// The revision in use.
    pub fn revision(&self) -> Revision {
        self.negotiation.revision()
    }

    /// Whether `capability` was negotiated.
    pub fn has(&self, capability: Capability) -> bool {
        self.negotiation.granted().contains(capability)
    }

    /// What this client declared, and what it was granted.
    pub fn negotiation(&self) -> &Negotiation {
        &self.negotiation
    }

    /// The capabilities that the server advertised.
    pub fn advertised(&self) -> &Value {
        &self.introduction["capabilities"]
    }

    /// Adds an answer to the script. A question with no answer there fails the test.
    pub fn answer(&mut self, answer: Answer) -> &mut Self {
        self.script.push_back(answer);
        self
    }

    /// Calls a tool, answering its questions and following its task to the end.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Response {
        self.converse("tools/call", named(tool, arguments))
    }

    /// Gets a prompt, answering its questions.
    #[track_caller]
    pub fn prompt(&mut self, name: &str, arguments: Value) -> Response {
        self.converse("prompts/get", named(name, arguments))
    }

    /// Reads a resource, answering its questions.
    #[track_caller]
    pub fn read(&mut self, uri: &str) -> Response {
        self.converse("resources/read", json!({ "uri": uri }))
    }

    /// Calls a method of your own extension, answering its questions.
    #[track_caller]
    pub fn method(&mut self, name: &str, params: Value) -> Response {
        self.converse(name, params)
    }

    /// The first page of tools.
    pub fn tools(&mut self) -> Vec<Value> {
        members(&self.request("tools/list", json!({})).result()["tools"]).to_vec()
    }

    /// Subscribes to a resource's updates, in the way of this revision.
    #[track_caller]
    pub fn subscribe(&mut self, uri: &str) {
        assert!(
            self.try_subscribe(uri),
            "could not subscribe: {}",
            self.transcript.last().expect("it has a reply").1
        );
    }

    /// Like [`subscribe`](Self::subscribe), and gives whether the server accepted.
    #[must_use]
    pub fn try_subscribe(&mut self, uri: &str) -> bool {
        if self.revision().has_handshake() {
            return self.request("resources/subscribe", json!({ "uri": uri })).is_ok();
        }
        let first = self.listen(&json!({ "resourceSubscriptions": [uri] }));
        first["params"]["notifications"]["resourceSubscriptions"][0] == uri
    }

    /// Sends one request and waits for its reply, with no further rounds. Fields that `params`
    /// has in `_meta` are kept.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Response {
        let id = self.begin(method, params);
        Response(self.receive_until(method, |message| {
            message.get("method").is_none() && message["id"] == id
        }))
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Value) {
        let mut message = json!({ "jsonrpc": "2.0", "method": method });
        message["params"] = params;
        self.wire.send(&message);
    }

    /// Each question so far, as its `method` and `params`.
    pub fn questions(&self) -> &[Value] {
        &self.questions
    }

    /// The params of each log message so far.
    pub fn logs(&self) -> Vec<&Value> {
        self.params_of("notifications/message")
    }

    /// The params of each progress report so far.
    pub fn progress(&self) -> Vec<&Value> {
        self.params_of("notifications/progress")
    }

    /// Every notification so far, after waiting for those that are on their way.
    pub fn notifications(&mut self) -> &[Value] {
        let barrier = if self.revision().has_handshake() { "ping" } else { "server/discover" };
        // A change passes through several tasks, and each round trip lets at least one of them run.
        let mut quiet_trips = 0;
        while quiet_trips < 4 {
            let before = self.notifications.len();
            self.request(barrier, json!({}));
            quiet_trips = if self.notifications.len() == before { quiet_trips + 1 } else { 0 };
        }
        &self.notifications
    }

    /// Every message from the server, each with the method of the request that was under way.
    pub fn transcript(&self) -> &[(String, Value)] {
        &self.transcript
    }

    fn params_of(&self, method: &str) -> Vec<&Value> {
        self.notifications
            .iter()
            .filter(|it| it["method"] == method)
            .map(|it| &it["params"])
            .collect()
    }

    fn info(&self) -> Value {
        json!({ "name": self.name, "version": "0" })
    }

    fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.requests_sent += 1;
        let mut meta = vec![("progressToken", json!(self.requests_sent))];
        if !self.revision().has_handshake() {
            meta.extend([
                ("io.modelcontextprotocol/protocolVersion", self.revision().as_str().into()),
                ("io.modelcontextprotocol/clientCapabilities", self.negotiation.declared().clone()),
                ("io.modelcontextprotocol/clientInfo", self.info()),
                ("io.modelcontextprotocol/logLevel", "debug".into()),
            ]);
        }
        for (key, value) in meta {
            if params["_meta"].get(key).is_none() {
                params["_meta"][key] = value;
            }
        }
        let mut message = json!({ "jsonrpc": "2.0", "id": self.requests_sent, "method": method });
        message["params"] = params;
        self.wire.send(&message);
        self.requests_sent
    }

    /// Gives the acknowledgement, or the refusal.
    fn listen(&mut self, filter: &Value) -> Value {
        let id = self.begin("subscriptions/listen", json!({ "notifications": filter }));
        let is_ours = |message: &Value| {
            message["id"] == id
                || message["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"] == id
        };
        self.receive_until("subscriptions/listen", is_ours)
    }

    #[track_caller]
    fn receive_until(&mut self, method: &str, is_awaited: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.wire.receive().expect("the server has stopped");
            match (&mut self.attendant, message["method"].as_str()) {
                (Some(attendant), Some(method))
                    if message.get("id").is_none() && !is_awaited(&message) =>
                {
                    attendant.notice(method, &message["params"]);
                    continue;
                }
                _ => self.transcript.push((method.into(), message.clone())),
            }
            if is_awaited(&message) {
                return message;
            }
            let Some(id) = message.get("id") else {
                self.notifications.push(message);
                continue;
            };
            match message.get("method").map(|_| self.scripted(&message)) {
                Some(Scripted::Result(result)) => {
                    self.wire.send(&json!({ "jsonrpc": "2.0", "id": id, "result": result }))
                }
                Some(Scripted::Error(text)) => {
                    self.wire.send(&json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32603, "message": text } }));
                }
                Some(Scripted::Silence) | None => {}
            }
        }
    }

    #[track_caller]
    fn scripted(&mut self, request: &Value) -> Scripted {
        if let Some(attendant) = &mut self.attendant {
            return match attendant
                .answer(request["method"].as_str().unwrap_or_default(), &request["params"])
            {
                Some(result) => Scripted::Result(result),
                None if self.negotiation.revision().has_handshake() => {
                    Scripted::Error("nobody answered".into())
                }
                None => Scripted::Silence,
            };
        }
        let question = json!({ "method": request["method"], "params": request["params"] });
        let at = self
            .script
            .iter()
            .position(|answer| answer.method.is_none_or(|it| question["method"] == it));
        let Some(answer) = at.and_then(|at| self.script.remove(at)) else {
            panic!("the script has no answer to this question: {question}");
        };
        self.questions.push(question);
        answer.meanwhile.inspect(|action| action());
        answer.reply
    }

    /// `None` if the script leaves one of them unanswered.
    #[track_caller]
    fn answers_to(&mut self, result: &Value) -> Option<Value> {
        let mut answers = Map::new();
        for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
            match self.scripted(request) {
                Scripted::Result(answer) => answers.insert(key.clone(), answer),
                Scripted::Error(_) => {
                    panic!("on {} a client cannot answer with an error", self.revision())
                }
                Scripted::Silence => return None,
            };
        }
        Some(answers.into())
    }

    #[track_caller]
    fn converse(&mut self, method: &str, mut params: Value) -> Response {
        loop {
            let response = self.request(method, params.clone());
            let result = response.result();
            match result["resultType"].as_str() {
                Some("task") => return self.follow(&result["taskId"]),
                Some("input_required") => {
                    let Some(answers) = self.answers_to(result) else { return response };
                    params["inputResponses"] = answers;
                    params["requestState"] = result["requestState"].clone();
                }
                _ => return response,
            }
        }
    }

    #[track_caller]
    fn follow(&mut self, task: &Value) -> Response {
        let mut pause = Duration::from_micros(50);
        loop {
            let response = self.request("tasks/get", json!({ "taskId": task }));
            let state = response.result();
            match state["status"].as_str() {
                Some("working") => std::thread::sleep(pause),
                Some("input_required") => {
                    let Some(answers) = self.answers_to(state) else {
                        return Response(
                            json!({ "result": { "resultType": "input_required", "task": state } }),
                        );
                    };
                    self.request(
                        "tasks/update",
                        json!({ "taskId": task, "inputResponses": answers }),
                    );
                }
                Some("cancelled") => {
                    return Response(json!({ "error": { "message": "the task was cancelled" } }));
                }
                // A finished task holds `result` or `error`, as a reply does.
                Some(_) => return Response(state.clone()),
                None => return response,
            }
            pause = (pause * 2).min(Duration::from_millis(20));
        }
    }
}

fn named(name: &str, arguments: Value) -> Value {
    let mut params = json!({ "name": name });
    params["arguments"] = arguments;
    params
}
