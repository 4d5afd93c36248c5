//! The least HTTP client that can keep connections busy.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::Arc,
    time::Duration,
};

use memchr::memmem::Finder;
use serde_json::Value;

use crate::connection::{Connection, Era, INITIALIZED, Process, assert_holds, tuning};

/// One TCP connection. After a handshake, it has a session of its own.
struct Link {
    stream: BufReader<TcpStream>,
    headers: String,
    is_in_chunks: bool,
}

impl Link {
    fn connect(address: &str, headers: String) -> Self {
        let pause = |_: &_| std::thread::sleep(Duration::from_millis(5));
        let connect = |_| TcpStream::connect(address).inspect_err(pause).ok();
        let stream = (0..4000).find_map(connect).expect("the server listens");
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self { stream: BufReader::with_capacity(1 << 16, stream), headers, is_in_chunks: false }
    }

    fn open(address: &str, era: Era, headers: &str) -> Self {
        let mut link = Self::connect(
            address,
            format!("{headers}mcp-protocol-version: {}\r\n", era.revision()),
        );
        if era == Era::Handshake {
            let session = link.shake_hands();
            link.headers += &session;
        }
        link
    }

    /// Gives the header that names the new session.
    fn shake_hands(&mut self) -> String {
        self.post("", &(Era::Handshake.stem("initialize", Era::initialize()) + "0}"));
        let head = self.response().0;
        let session =
            head.split_inclusive('\n').find(|it| it.starts_with("mcp-session-id")).unwrap();
        self.post(session, INITIALIZED);
        self.response();
        session.into()
    }

    fn post(&mut self, more_headers: &str, body: &str) {
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n{}{more_headers}content-length: {}\r\n\r\n{body}",
            self.headers,
            body.len()
        );
        self.stream.get_mut().write_all(request.as_bytes()).unwrap();
    }

    fn read_through(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            assert!(self.stream.read_line(&mut text).unwrap() > 0, "the server has stopped");
        }
        text
    }

    fn read_exactly(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).unwrap();
        bytes
    }

    fn chunk(&mut self) -> Vec<u8> {
        let length = usize::from_str_radix(self.read_through("\r\n").trim(), 16).unwrap();
        self.is_in_chunks = length > 0;
        let mut chunk = self.read_exactly(length + 2);
        chunk.truncate(length);
        chunk
    }

    /// The head, and the body unless it comes in chunks.
    fn begin_response(&mut self) -> (String, Vec<u8>) {
        let head = self.read_through("\r\n\r\n");
        let length = head.lines().find_map(|it| it.strip_prefix("content-length: "));
        self.is_in_chunks = length.is_none();
        let body = self.read_exactly(length.map_or(0, |it| it.parse().unwrap()));
        (head, body)
    }

    fn response(&mut self) -> (String, Vec<u8>) {
        let (head, mut body) = self.begin_response();
        while self.is_in_chunks {
            body.extend(self.chunk());
        }
        (head, body)
    }

    /// The next message, of a body or of a stream.
    fn message(&mut self) -> Value {
        let mut bytes = if self.is_in_chunks { Vec::new() } else { self.begin_response().1 };
        while !bytes.contains(&b'{') {
            bytes = self.chunk();
        }
        let start = memchr::memchr(b'{', &bytes).unwrap();
        let message: Value = serde_json::from_slice(&bytes[start..]).unwrap();
        while self.is_in_chunks && message.get("method").is_none() {
            self.chunk();
        }
        message
    }
}

struct Links {
    process: Arc<Process>,
    address: String,
    era: Era,
    headers: String,
    links: Vec<Link>,
    /// Carries answers, in the session of the first link.
    second: Option<Link>,
    last_id: u64,
}

pub fn listening(binary: &Path, is_tuned: bool) -> (Process, String) {
    listening_with(binary, tuning(is_tuned), &[])
}

pub fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

pub fn listening_with(
    binary: &Path,
    variables: &[(&str, &str)],
    options: &[&str],
) -> (Process, String) {
    let address = free_address();
    (Process::start(binary, variables, &[&["--http", &address], options].concat()), address)
}

pub fn open(binary: &Path, is_tuned: bool, era: Era) -> Box<dyn Connection> {
    let (process, address) = listening(binary, is_tuned);
    join(Arc::new(process), &address, era, "")
}

/// One more client of a server that is running. It sends `headers` with each request.
pub fn join(process: Arc<Process>, address: &str, era: Era, headers: &str) -> Box<dyn Connection> {
    let links = vec![Link::open(address, era, headers)];
    Box::new(Links {
        process,
        address: address.into(),
        era,
        headers: headers.into(),
        links,
        second: None,
        last_id: 0,
    })
}

/// The CPU microseconds and the resident KiB of each of `count` sessions, opened and left.
pub fn cost_of_a_session(binary: &Path, is_tuned: bool, count: usize) -> (f64, f64) {
    let (process, address) = listening(binary, is_tuned);
    let mut link = Link::connect(&address, String::new());
    let mut spent_after = |sessions| {
        (0..sessions).for_each(|_| drop(link.shake_hands()));
        (process.cpu_micros(), process.mebibytes("RssAnon:") * 1024.0)
    };
    let (before, after) = (spent_after(count / 10), spent_after(count));
    ((after.0 - before.0) / count as f64, (after.1 - before.1) / count as f64)
}

impl Links {
    fn mirrored(&self, method: &str, params: &Value) -> String {
        let name = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str());
        match self.era {
            Era::Handshake => String::new(),
            Era::Stateless => {
                let name = name.map_or_default(|it| format!("mcp-name: {it}\r\n"));
                format!("mcp-method: {method}\r\n{name}")
            }
        }
    }
}

impl Connection for Links {
    fn process(&self) -> &Process {
        &self.process
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let headers = self.mirrored(method, &params);
        self.links[0]
            .post(&headers, &format!("{}{}}}", self.era.stem(method, params), self.last_id));
        self.links[0].message()
    }

    fn answer(&mut self, answer: &Value) -> Value {
        let connect = || Link::connect(&self.address, self.links[0].headers.clone());
        let second = self.second.get_or_insert_with(connect);
        second.post("", &answer.to_string());
        second.response();
        self.links[0].message()
    }

    /// `window` is the number of connections.
    fn repeat(
        &mut self,
        method: &str,
        params: &Value,
        expected: &str,
        count: usize,
        window: usize,
    ) {
        self.links.resize_with(window, || Link::open(&self.address, self.era, &self.headers));
        let (headers, stem) =
            (self.mirrored(method, params), self.era.stem(method, params.clone()));
        let expected = Finder::new(expected);
        for sent in (0..count).step_by(window) {
            self.last_id += 1;
            let links = &mut self.links[..window.min(count - sent)];
            links.iter_mut().for_each(|it| it.post(&headers, &format!("{stem}{}}}", self.last_id)));
            links.iter_mut().for_each(|it| assert_holds(&it.response().1, &expected));
        }
    }
}
