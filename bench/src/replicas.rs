//! What replicas cost, and what they ask of Redis. It needs `redis-server` and Python.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    around::call,
    connection::{Connection, Era, Process},
    http,
    project::{Project, workplace},
    report::{Report, figure, heading, interleaved, median},
};

const ROUNDS: usize = 5;
const TASKS_AT_ONCE: usize = 50;

type Clients = [Box<dyn Connection>];
type Work<'a> = &'a dyn Fn(&mut Clients, usize);

struct Redis {
    process: Process,
    url: String,
}

impl Redis {
    fn start() -> Self {
        let address = http::free_address();
        let options =
            ["--bind", "127.0.0.1", "--port", address.rsplit(':').next().unwrap(), "--save", ""];
        let process = Process::start(Path::new("redis-server"), &[], &options);
        std::thread::sleep(Duration::from_millis(200));
        Self { process, url: format!("redis://{address}") }
    }

    /// The scripts that it has been sent, and all its commands, those within scripts too.
    fn counts(&self) -> [f64; 2] {
        let info = Command::new("redis-cli")
            .args(["-u", &self.url, "info", "everything"])
            .output()
            .unwrap();
        let info = String::from_utf8(info.stdout).unwrap();
        ["cmdstat_evalsha:calls=", "total_commands_processed:"].map(|name| {
            let rest = info.split_once(name).map_or("0", |it| it.1);
            rest.split(|it: char| !it.is_ascii_digit()).next().unwrap().parse().unwrap()
        })
    }

    fn replica(&self, binary: &Path, era: Era, variables: &[(&str, &str)]) -> Box<dyn Connection> {
        let shared = [
            ("MCP_CAPS_REDIS_URL", &*self.url),
            ("MCP_CAPS_STATE_KEY", "the key of the benchmark"),
        ];
        let (process, address) = http::listening_with(binary, &[&shared, variables].concat(), &[]);
        http::join(Arc::new(process), &address, era, "")
    }
}

fn question(clients: &mut Clients, count: usize, padding: usize) {
    for _ in 0..count {
        let mut params = json!({ "name": "asking" });
        let asked = clients[0].request("tools/call", params.clone());
        params["requestState"] = asked["result"]["requestState"].clone();
        params["inputResponses"] = json!({ "question": { "action": "accept", "content": { "confirm": true }, "padding": "x".repeat(padding) } });
        assert_eq!(
            clients.last_mut().unwrap().request("tools/call", params)["result"]["content"][0]["text"],
            "done"
        );
    }
}

fn calls(clients: &mut Clients, count: usize) {
    let (method, params) = call("awaited");
    clients[0].repeat(method, &params, "done", count, 1);
}

/// Each is created, and then fetched. One that is still working is given time, so that polls are few.
fn tasks(clients: &mut Clients, count: usize) {
    let with_tasks = |mut params: Value| {
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
            json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
        params
    };
    for _ in 0..count / TASKS_AT_ONCE {
        let create = |_| {
            clients[0].request("tools/call", with_tasks(call("task").1))["result"]["taskId"].take()
        };
        for id in (0..TASKS_AT_ONCE).map(create).collect::<Vec<_>>() {
            let mut fetch = || {
                clients
                    .last_mut()
                    .unwrap()
                    .request("tasks/get", with_tasks(json!({ "taskId": id })))
            };
            let mut polls = std::iter::repeat_with(&mut fetch).inspect(|it| {
                if it["result"]["status"] == "working" {
                    std::thread::sleep(Duration::from_millis(50));
                }
            });
            let ended = polls.find(|it| it["result"]["status"] != "working").unwrap();
            assert_eq!(ended["result"]["result"]["content"][0]["text"], "done", "{ended}");
        }
    }
}

/// For each of `count`: the time, the servers' CPU, Redis's CPU, its scripts and its commands.
fn measure(redis: &Redis, clients: &mut Clients, count: usize, work: Work<'_>) -> [f64; 5] {
    let clock = Instant::now();
    let so_far = |clients: &Clients| {
        let servers = clients.iter().map(|it| it.process().cpu_micros()).sum();
        [clock.elapsed().as_secs_f64() * 1e6, servers, redis.process.cpu_micros()]
    };
    work(clients, count / 4);
    let (counted, before) = (redis.counts(), so_far(clients));
    work(clients, count);
    let (after, recounted) = (so_far(clients), redis.counts());
    let (before, after) = ([&before[..], &counted].concat(), [&after[..], &recounted].concat());
    std::array::from_fn(|at| (after[at] - before[at]) / count as f64)
}

pub fn run(report: &mut Report) {
    let binary = Project::new("around", 1, true).release();
    let works: [(&str, Era, usize, Work<'_>); 5] = [
        ("a stateless call", Era::Stateless, 2000, &calls),
        ("a call in a session", Era::Handshake, 2000, &calls),
        ("a question, answered at another replica", Era::Stateless, 1000, &|it, count| {
            question(it, count, 0)
        }),
        ("the same with an answer of 8 MB", Era::Stateless, 4, &|it, count| {
            question(it, count, 8_000_000)
        }),
        ("a task, fetched at another replica", Era::Stateless, 1000, &tasks),
    ];
    let columns = [
        "Time in one process",
        "Time",
        "Replicas' CPU",
        "Redis's CPU",
        "Trips to Redis",
        "Commands in Redis",
    ];
    heading("Two replicas on Redis: one at a time, in µs", &columns);
    for (name, era, count, work) in works {
        let round = |_| {
            let redis = Redis::start();
            let alone = measure(&redis, &mut [http::open(&binary, false, era)], count, work)[0];
            let shared = measure(
                &redis,
                &mut [(); 2].map(|()| redis.replica(&binary, era, &[])),
                count,
                work,
            );
            [&[alone][..], &shared].concat()
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let cells: Vec<_> = (0..columns.len())
            .map(|at| figure(median(&rounds.iter().map(|it| it[at]).collect())))
            .collect();
        println!("| {name} | {} |", cells.join(" | "));
    }

    let (names, (peer, path)) = (["mcp-caps", "FastMCP"], fastmcp());
    heading("Tasks in Redis: one server", &names);
    let mut commands = [Vec::new(), Vec::new()];
    let cpu = interleaved(ROUNDS, 2, |at| {
        let redis = Redis::start();
        let client = redis.replica([&binary, &peer][at], Era::Stateless, &[("PATH", &path)]);
        let [_, cpu, .., its_commands] = measure(&redis, &mut [client], 400, &tasks);
        commands[at].push(its_commands);
        cpu
    });
    report.row("a task in Redis", "µs", &names, &cpu);
    Report::default().row("its commands in Redis", "", &names, &commands);
}

/// Its server, and a `PATH` whose Python has it, with the quickest event loop and HTTP parser.
fn fastmcp() -> (PathBuf, String) {
    let programs = workplace().join("fastmcp/bin");
    let run = |command: &mut Command| assert!(command.status().unwrap().success());
    run(Command::new("python3").args(["-m", "venv"]).arg(programs.parent().unwrap()));
    run(Command::new(programs.join("pip")).args([
        "install",
        "-qq",
        "fastmcp[tasks]",
        "uvloop",
        "httptools",
    ]));
    (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("servers/fastmcp_tasks_server.py"),
        programs.display().to_string(),
    )
}
