//! A server process on stdio, and what it spends.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::Instant,
};

use nix::{time::clock_getcpuclockid, unistd::Pid};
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

pub struct Process(pub Child);

impl Process {
    pub fn start(binary: &Path, is_tuned: bool, arguments: &[&str]) -> Self {
        let mut command = Command::new(binary);
        command.args(arguments).envs(is_tuned.then_some(("TUNED", "1")));
        Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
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
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// Microseconds for each request.
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
}

pub struct Connection {
    pub process: Process,
    pub era: Era,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    last_id: u64,
}

impl Connection {
    pub fn open(binary: &Path, is_tuned: bool, era: Era) -> Self {
        let mut process = Process::start(binary, is_tuned, &[]);
        let (input, output) = (process.0.stdin.take().unwrap(), process.0.stdout.take().unwrap());
        let output = BufReader::with_capacity(1 << 20, output);
        let mut connection = Self { process, era, input, output, line: Vec::new(), last_id: 0 };
        if era == Era::Handshake {
            connection.request("initialize", Era::initialize());
            connection.write(INITIALIZED);
        }
        connection
    }

    pub fn write(&mut self, line: &str) {
        self.input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn read(&mut self) -> Value {
        serde_json::from_slice(self.read_line()).unwrap()
    }

    /// Gives the next message, which may be a question.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&self.era.stem(method, params), 1);
        self.read()
    }

    fn send(&mut self, stem: &str, count: usize) {
        let mut lines = Vec::new();
        for _ in 0..count {
            self.last_id += 1;
            writeln!(lines, "{stem}{}}}", self.last_id).unwrap();
        }
        self.input.write_all(&lines).unwrap();
    }

    fn read_line(&mut self) -> &[u8] {
        self.line.clear();
        assert!(
            self.output.read_until(b'\n', &mut self.line).unwrap() > 0,
            "the server has stopped"
        );
        &self.line
    }

    /// What `work` costs for each of `count` things, after a tenth as many to warm up.
    pub fn cost_of(&mut self, count: usize, mut work: impl FnMut(&mut Self, usize)) -> Cost {
        work(self, count.div_ceil(10));
        let (cpu, clock) = (self.process.cpu_micros(), Instant::now());
        work(self, count);
        let (wall, cpu) = (clock.elapsed().as_secs_f64() * 1e6, self.process.cpu_micros() - cpu);
        Cost { cpu: cpu / count as f64, wall: wall / count as f64 }
    }

    /// Keeps `window` requests in flight. Each reply must hold `expected`.
    pub fn load(
        &mut self,
        method: &str,
        params: Value,
        expected: &str,
        count: usize,
        window: usize,
    ) -> Cost {
        let (stem, expected) =
            (self.era.stem(method, params), memchr::memmem::Finder::new(expected));
        self.cost_of(count, |connection, count| {
            let (mut sent, mut received) = (0, 0);
            while received < count {
                if connection.output.buffer().is_empty() {
                    let more = (received + window).min(count) - sent;
                    connection.send(&stem, more);
                    sent += more;
                }
                let reply = connection.read_line();
                assert!(
                    expected.find(reply).is_some(),
                    "{}",
                    String::from_utf8_lossy(&reply[..reply.len().min(400)])
                );
                received += 1;
            }
        })
    }
}
