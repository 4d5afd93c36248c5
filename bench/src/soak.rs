//! Two minutes of well-behaved and broken clients on HTTP, in both eras, under a cap on memory.
//! It fails if a well-behaved client loses a reply, or if memory does not level off.

use std::{
    collections::VecDeque,
    io::{Read, Write},
    net::TcpStream,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    connection::{Connection, Era, Process},
    http,
    project::Project,
    report::{Report, figure, heading},
    wide::{confirm, run_task},
};

const SECONDS: usize = 120;
const CAP_MIB: f64 = 512.0;

pub fn run(_: &mut Report) {
    let (process, address) = http::listening(&Project::new("wide", 10, true).release(), false);
    let (process, address) = (Arc::new(process), &address);
    let end = Instant::now() + Duration::from_secs(SECONDS as u64);
    let (replies, faults, memory) = thread::scope(|scope| {
        let good = [1, 2, 3, 4].map(|seed| {
            let process = process.clone();
            scope.spawn(move || behave(seed, &process, address, end))
        });
        let broken = [5, 6].map(|seed| scope.spawn(move || misbehave(seed, address, end)));
        let memory = watch(&process);
        let count =
            |client: thread::ScopedJoinHandle<'_, usize>| client.join().expect("a reply was lost");
        (good.map(count).iter().sum::<usize>(), broken.map(count).iter().sum::<usize>(), memory)
    });
    let thirds: Vec<f64> =
        memory.chunks(SECONDS / 3).map(|it| it.iter().copied().fold(0.0, f64::max)).collect();
    heading("Soak", &["Result"]);
    println!("| exchanges of well-behaved clients, all answered | {replies} |");
    println!("| acts of broken clients | {faults} |");
    let peaks: Vec<_> = thirds.iter().map(|it| figure(*it)).collect();
    println!("| most memory in each third of the run | {} MiB |", peaks.join(", "));
    assert!(thirds[2] < thirds[1] * 1.15, "memory does not level off");
}

/// The resident memory at each second. A limit on the address space would count idle stacks.
fn watch(process: &Process) -> Vec<f64> {
    let sample = |_| {
        thread::sleep(Duration::from_secs(1));
        if process.mebibytes("VmHWM:") > CAP_MIB {
            process.kill();
            panic!("the server passed its cap of {CAP_MIB} MiB");
        }
        process.mebibytes("VmRSS:")
    };
    (0..SECONDS).map(sample).collect()
}

fn behave(seed: u64, process: &Arc<Process>, address: &str, end: Instant) -> usize {
    let (mut random, mut exchanges) = (fastrand::Rng::with_seed(seed), 0);
    let credentials = format!("authorization: Bearer good-{seed}\r\n");
    while Instant::now() < end {
        let era = Era::BOTH[random.usize(..2)];
        let client: &mut dyn Connection =
            &mut *http::join(process.clone(), address, era, &credentials);
        for _ in 0..2000 {
            match random.u8(..8) {
                0 => confirm(client, "kept"),
                1 => confirm(client, "replayed"),
                2 if era == Era::Stateless => run_task(client),
                _ => {
                    let tool = ["plain", "sleeping", "blocking"][random.usize(..3)];
                    let name = random.u64(..).to_string().repeat(1 << random.u8(..12));
                    let reply = client.request(
                        "tools/call",
                        json!({ "name": tool, "arguments": { "name": name } }),
                    );
                    assert!(reply["result"]["content"][0]["text"] == name, "{reply}");
                }
            }
            exchanges += 1;
        }
    }
    exchanges
}

fn misbehave(seed: u64, address: &str, end: Instant) -> usize {
    let (mut random, mut left_open) = (fastrand::Rng::with_seed(seed), VecDeque::new());
    let tasks = json!({ "io.modelcontextprotocol/clientCapabilities": { "extensions": { "io.modelcontextprotocol/tasks": {} } } });
    let opening = post("", &(Era::Handshake.stem("initialize", Era::initialize()) + "0}"));
    // Each is sent as often as its weight says, and its reply is read only if the last is true.
    let acts = [
        (300, opening.clone(), true),
        (300, call(json!({ "name": "kept" })), true),
        (300, call(json!({ "name": "task", "_meta": tasks })), true),
        (30, call(json!({ "name": "lasting", "arguments": { "name": "" } })), false),
        (20, String::new(), false),
        (20, opening[..40].to_owned(), false),
        (20, opening[..opening.len() - 9].to_owned(), false),
        (10, post("", r#"{"jsonrpc":"2.0","id":1,"method":"#), true),
        (10, "\0not HTTP\r\n\r\n".into(), true),
        (2, call(json!({ "name": "plain", "arguments": { "name": "x".repeat(1 << 20) } })), false),
        (
            1,
            call(json!({ "name": "structured", "arguments": { "rows": vec![[[0]]; 30_000] } })),
            true,
        ),
        (1, post("", &" ".repeat(2 << 20))[..1 << 20].to_owned(), false),
    ];
    let deck: Vec<_> = acts.iter().flat_map(|it| std::iter::repeat_n(it, it.0)).collect();
    let mut done = 0;
    while Instant::now() < end {
        let (_, request, reads) = deck[random.usize(..deck.len())];
        let mut socket = TcpStream::connect(address).expect("the server listens");
        if socket.write_all(request.as_bytes()).is_ok() && *reads {
            drop(socket.read_to_end(&mut Vec::new()));
        } else {
            left_open.push_back(socket);
        }
        if left_open.len() > 300 {
            left_open.pop_front();
        }
        done += 1;
        // Each connection takes a port, which stays in use for a minute.
        thread::sleep(Duration::from_micros(500));
    }
    done
}

fn call(params: Value) -> String {
    let name = params["name"].as_str().unwrap();
    let headers = format!(
        "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {name}\r\n"
    );
    post(&headers, &(Era::Stateless.stem("tools/call", params) + "0}"))
}

fn post(headers: &str, body: &str) -> String {
    let usual = "host: localhost\r\nconnection: close\r\ncontent-type: application/json\r\nauthorization: Bearer broken";
    format!(
        "POST /mcp HTTP/1.1\r\n{usual}\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
}
