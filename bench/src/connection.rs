//! A server process, what it spends, and what a client on either transport can do with it.

use std::{
    path::Path,
    process::{Child, Command, Stdio},
    time::Instant,
};

use memchr::memmem::Finder;
use nix::{sys::signal, time::clock_getcpuclockid, unistd::Pid};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Handshake,
    Stateless,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];

    pub fn revision(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Stateless => "2026-07-28",
        }
    }

    fn capabilities() -> Value {
        json!({ "roots": {}, "elicitation": { "form": {}, "url": {} } })
    }

    pub fn initialize() -> Value {
        let info = json!({ "name": "bench", "version": "1.0.0" });
        json!({ "protocolVersion": Self::Handshake.revision(), "capabilities": Self::capabilities(), "clientInfo": info })
    }

    /// A request up to its id, which follows with the closing brace.
    pub fn stem(self, method: &str, mut params: Value) -> String {
        if self == Self::Stateless {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = self.revision().into();
            meta["io.modelcontextprotocol/clientInfo"] =
                json!({ "name": "bench", "version": "1.0.0" });
            if meta.get("io.modelcontextprotocol/clientCapabilities").is_none() {
                meta["io.modelcontextprotocol/clientCapabilities"] = Self::capabilities();
            }
        }
        format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params},"id":"#)
    }
}

pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub fn tuning(is_tuned: bool) -> &'static [(&'static str, &'static str)] {
    if is_tuned { &[("TUNED", "1")] } else { &[] }
}

pub struct Process(pub Child);

impl Process {
    pub fn start(binary: &Path, variables: &[(&str, &str)], arguments: &[&str]) -> Self {
        let mut command = Command::new(binary);
        command.args(arguments).envs(variables.iter().copied());
        Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    pub fn kill(&self) {
        let _ = signal::kill(Pid::from_raw(self.0.id() as i32), signal::SIGKILL);
    }

    /// Of all its threads.
    pub fn cpu_micros(&self) -> f64 {
        let time = clock_getcpuclockid(Pid::from_raw(self.0.id() as i32)).unwrap().now().unwrap();
        std::time::Duration::from(time).as_secs_f64() * 1e6
    }

    /// A field of its status in `/proc`.
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        drop(self.0.wait());
    }
}

/// Microseconds for each request.
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
}

pub trait Connection {
    fn process(&self) -> &Process;

    /// Gives the next message, which may be a question.
    fn request(&mut self, method: &str, params: Value) -> Value;

    /// Answers a question, and gives the next message.
    fn answer(&mut self, answer: &Value) -> Value;

    /// Sends `count` requests, `window` at a time. Each reply must hold `expected`.
    fn repeat(&mut self, method: &str, params: &Value, expected: &str, count: usize, window: usize);
}

impl dyn Connection {
    /// What `work` costs for each of `count` things, after a tenth as many to warm up.
    pub fn cost_of(&mut self, count: usize, mut work: impl FnMut(&mut Self, usize)) -> Cost {
        work(self, count.div_ceil(10));
        let (cpu, clock) = (self.process().cpu_micros(), Instant::now());
        work(self, count);
        let (wall, cpu) = (clock.elapsed().as_secs_f64() * 1e6, self.process().cpu_micros() - cpu);
        Cost { cpu: cpu / count as f64, wall: wall / count as f64 }
    }

    pub fn load(
        &mut self,
        (method, params): &(&str, Value),
        expected: &str,
        count: usize,
        window: usize,
    ) -> Cost {
        self.cost_of(count, |it, count| it.repeat(method, params, expected, count, window))
    }
}

pub fn assert_holds(reply: &[u8], expected: &Finder<'_>) {
    let start = || String::from_utf8_lossy(&reply[..reply.len().min(400)]);
    assert!(expected.find(reply).is_some(), "{}", start());
}
