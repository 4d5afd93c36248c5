//! A client on standard input and output.

use std::{
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{ChildStdin, ChildStdout},
};

use memchr::memmem::Finder;
use serde_json::Value;

use crate::connection::{Connection, Era, INITIALIZED, Process, assert_holds, tuning};

struct Pipes {
    process: Process,
    era: Era,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    last_id: u64,
}

pub fn open(binary: &Path, is_tuned: bool, era: Era) -> Box<dyn Connection> {
    join(Process::start(binary, tuning(is_tuned), &[]), era)
}

pub fn join(mut process: Process, era: Era) -> Box<dyn Connection> {
    let (input, output) = (process.0.stdin.take().unwrap(), process.0.stdout.take().unwrap());
    let output = BufReader::with_capacity(1 << 20, output);
    let mut pipes = Pipes { process, era, input, output, line: Vec::new(), last_id: 0 };
    if era == Era::Handshake {
        pipes.request("initialize", Era::initialize());
        pipes.write(INITIALIZED);
    }
    Box::new(pipes)
}

impl Pipes {
    fn write(&mut self, line: &str) {
        self.input.write_all(format!("{line}\n").as_bytes()).unwrap();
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
        let read = self.output.read_until(b'\n', &mut self.line).unwrap();
        assert!(read > 0, "the server has stopped");
        &self.line
    }
}

impl Connection for Pipes {
    fn process(&self) -> &Process {
        &self.process
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(&self.era.stem(method, params), 1);
        serde_json::from_slice(self.read_line()).unwrap()
    }

    fn answer(&mut self, answer: &Value) -> Value {
        self.write(&answer.to_string());
        serde_json::from_slice(self.read_line()).unwrap()
    }

    fn repeat(
        &mut self,
        method: &str,
        params: &Value,
        expected: &str,
        count: usize,
        window: usize,
    ) {
        let (stem, expected) = (self.era.stem(method, params.clone()), Finder::new(expected));
        let mut sent = 0;
        for received in 0..count {
            if self.output.buffer().is_empty() {
                let more = (received + window).min(count) - sent;
                self.send(&stem, more);
                sent += more;
            }
            assert_holds(self.read_line(), &expected);
        }
    }
}
