//! The least HTTP client that can keep connections busy.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::connection::{Cost, Era, INITIALIZED, Process};

struct Link {
    stream: BufReader<TcpStream>,
    headers: String,
}

impl Link {
    fn open(address: &str, era: Era) -> Self {
        let connect = |_| {
            TcpStream::connect(address)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(5)))
                .ok()
        };
        let stream = (0..1000).find_map(connect).expect("the server listens");
        stream.set_nodelay(true).unwrap();
        let mut link = Self {
            stream: BufReader::new(stream),
            headers: format!("mcp-protocol-version: {}\r\n", era.revision()),
        };
        if era == Era::Stateless {
            link.headers += "mcp-method: tools/call\r\nmcp-name: tool_50\r\n";
            return link;
        }
        link.post(&(era.stem("initialize", Era::initialize()) + "0}"));
        let (head, _) = link.response();
        link.headers +=
            head.split_inclusive('\n').find(|it| it.starts_with("mcp-session-id")).unwrap();
        link.post(INITIALIZED);
        link.response();
        link
    }

    fn post(&mut self, body: &str) {
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n{}content-length: {}\r\n\r\n{body}",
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

    fn response(&mut self) -> (String, String) {
        let head = self.read_through("\r\n\r\n");
        let Some(length) = head.lines().find_map(|it| it.strip_prefix("content-length: ")) else {
            return (head, self.read_through("0\r\n\r\n"));
        };
        let mut body = String::new();
        (&mut self.stream).take(length.parse().unwrap()).read_to_string(&mut body).unwrap();
        (head, body)
    }
}

pub fn load(
    (binary, is_tuned): (&Path, bool),
    era: Era,
    call: Value,
    expected: &str,
    connections: usize,
    calls: usize,
) -> Cost {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let server = Process::start(binary, is_tuned, &["--http", &address]);
    let mut links: Vec<Link> = (0..connections).map(|_| Link::open(&address, era)).collect();
    let stem = era.stem("tools/call", call);
    let mut run = |ids: std::ops::Range<usize>| {
        for id in ids {
            links.iter_mut().for_each(|link| link.post(&format!("{stem}{id}}}")));
            links
                .iter_mut()
                .map(|link| link.response().1)
                .for_each(|body| assert!(body.contains(expected), "{body}"));
        }
    };
    run(1..20);
    let (cpu, clock) = (server.cpu_micros(), Instant::now());
    run(20..20 + calls / connections);
    Cost {
        wall: clock.elapsed().as_secs_f64() * 1e6 / calls as f64,
        cpu: (server.cpu_micros() - cpu) / calls as f64,
    }
}
