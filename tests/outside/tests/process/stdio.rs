use std::{
    io::{BufRead, BufReader, Lines, Read, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

use crate::{attempts, call, initialize, retry, server, stateless, text};

struct Process {
    child: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (input, output) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        Self { child, input, output }
    }

    fn send(&mut self, message: &Value) {
        self.input.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.output.next().unwrap().unwrap()).unwrap()
    }

    fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        self.next()
    }

    /// Ends the input. Gives the remaining messages and the log.
    fn finish(mut self) -> (Vec<Value>, String) {
        drop(self.input);
        let rest = self.output.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
        let mut log = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        (rest, log)
    }
}

#[test]
fn printing_and_child_processes_cannot_touch_the_protocol() {
    let mut process = Process::start(&mut server());
    assert_eq!(process.ask(&stateless(call(1, "print", &json!({}))))["result"]["isError"], false);
    let (rest, log) = process.finish();
    assert!(rest.is_empty() && log.contains("printed by the handler\noutside 1.2.3"), "{log}");
}

#[test]
fn private_text_and_skipped_lines_go_to_the_log_alone() {
    let mut process = Process::start(&mut server());
    process.input.write_all(b"not JSON\n").unwrap();
    for (id, panics) in [(1, true), (2, false)] {
        process.send(&stateless(call(id, "fail", &json!({ "panics": panics }))));
    }
    let (replies, log) = process.finish();
    assert!(replies.len() == 2 && !json!(replies).to_string().contains("private"));
    assert!(
        ["a private panic", "a private error", "WARN", "not JSON-RPC"]
            .iter()
            .all(|it| log.contains(it)),
        "{log}"
    );
}

#[test]
fn handlers_that_block_stall_no_other_call() {
    let mut process = Process::start(&mut server());
    process.send(&stateless(call(0, "meet_async", &json!({ "count": 41, "after_await": true }))));
    for id in 1..40 {
        let blocker = match id % 2 {
            0 => call(id, "meet", &json!({ "count": 41 })),
            _ => call(id, "meet_async", &json!({ "count": 41, "after_await": false })),
        };
        process.send(&stateless(blocker));
        assert_eq!(
            text(&process.ask(&stateless(call(100, "echo", &json!({ "text": "free" }))))),
            "free"
        );
    }
    process.send(&stateless(call(40, "meet", &json!({ "count": 41 }))));
    assert_eq!(process.finish().0.len(), 41);
}

#[test]
fn more_blocked_calls_than_threads_stall_no_async_call() {
    let mut process = Process::start(&mut server());
    let blocked = (1..700).map(|id| call(id, "meet", &json!({ "count": 1000 })));
    let calls = blocked.chain([call(0, "slow", &json!({}))]);
    let burst: String = calls.map(|it| stateless(it).to_string() + "\n").collect();
    process.input.write_all(burst.as_bytes()).unwrap();
    assert_eq!(process.next()["method"], "notifications/progress");
    assert_eq!(text(&process.next()), "done");
    drop((process.child.kill(), process.child.wait()));
}

#[test]
fn the_protocol_returns_to_its_thread_once_a_handler_stops_blocking() {
    fn protocol_threads(process: &mut Process) -> impl Iterator<Item = u64> {
        (0..600).filter_map(|_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            text(&process.ask(&stateless(call(0, "protocol_thread", &json!({}))))).parse().ok()
        })
    }
    let mut process = Process::start(&mut server());
    let first = protocol_threads(&mut process).next().unwrap();
    process.send(&stateless(call(1, "meet", &json!({ "count": 2 }))));
    process.ask(&stateless(call(2, "meet", &json!({ "count": 2 }))));
    process.next();
    assert!(protocol_threads(&mut process).any(|thread| thread <= first));
}

#[test]
fn the_end_of_the_input_waits_for_the_calls_in_flight() {
    let mut process = Process::start(&mut server());
    process.send(&stateless(call(1, "slow", &json!({}))));
    assert_eq!(text(&process.finish().0[1]), "done");
}

#[cfg(unix)]
#[test]
fn a_signal_waits_for_the_calls_in_flight() {
    for name in ["INT", "TERM"] {
        let mut process = Process::start(&mut server());
        assert_eq!(
            process.ask(&stateless(call(1, "slow", &json!({}))))["method"],
            "notifications/progress"
        );
        crate::signal(name, &process.child);
        assert_eq!(text(&process.next()), "done");
        assert!(process.child.wait().unwrap().success());
    }
}

#[test]
fn every_mode_works_inside_a_runtime() {
    let mut process = Process::start(server().env("INSIDE_TOKIO", "1"));
    process.send(&stateless(call(1, "slow", &json!({}))));
    assert_eq!(text(&process.finish().0[1]), "done");
    for command in ["manifest", "clients"] {
        assert!(server().env("INSIDE_TOKIO", "1").arg(command).output().unwrap().status.success());
    }
}

#[test]
fn every_thread_has_room_for_a_deep_handler() {
    let mut process = Process::start(&mut server());
    for is_behind_a_blocked_call in [false, true] {
        if is_behind_a_blocked_call {
            process.send(&stateless(call(1, "meet", &json!({ "count": 2 }))));
        }
        for after_await in [false, true] {
            let deep = stateless(call(2, "deep", &json!({ "after_await": after_await })));
            assert_eq!(text(&process.ask(&deep)), "384");
        }
    }
    drop((process.child.kill(), process.child.wait()));
}

#[test]
fn plain_handlers_that_wait_for_a_person_leave_threads_for_the_rest() {
    let mut process = Process::start(&mut server());
    for id in 1..=700 {
        let asked = process.ask(&stateless(call(id, "wait", &json!({}))));
        assert_eq!(asked["result"]["resultType"], "input_required");
    }
    for id in [1, 2] {
        process.send(&stateless(call(id, "meet", &json!({ "count": 2 }))));
    }
    assert!(process.finish().0.iter().map(|it| &it["result"]["isError"]).eq([false, false].iter()));
}

#[test]
fn neither_tasks_nor_jobs_hold_up_the_exit() {
    let mut process = Process::start(server().env("WITH_JOBS", "1"));
    let created = process.ask(&stateless(call(1, "endless_task", &json!({}))));
    assert_eq!(created["result"]["status"], "working");
    assert_eq!(process.finish().1, "the job has stopped\n");
}

#[test]
fn files_work_as_input_and_output() {
    let (mut input, output) =
        (tempfile::NamedTempFile::new().unwrap(), tempfile::NamedTempFile::new().unwrap());
    writeln!(input, "{}\n{}", initialize(&json!({})), call(1, "echo", &json!({ "text": "filed" })))
        .unwrap();
    assert!(
        server()
            .stdin(input.reopen().unwrap())
            .stdout(output.reopen().unwrap())
            .status()
            .unwrap()
            .success()
    );
    assert!(std::fs::read_to_string(output).unwrap().contains(r#""text":"filed""#));
}

#[cfg(unix)]
#[test]
fn a_socket_works_as_input_and_output() {
    use std::os::{fd::OwnedFd, unix::net::UnixStream};

    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let mut child = server()
        .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
        .stdout(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    writeln!(ours, "{}", stateless(call(1, "echo", &json!({ "text": "socket" })))).unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(text(&serde_json::from_reader(ours).unwrap()), "socket");
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_server_whose_reader_has_gone_stops() {
    let Process { mut child, mut input, output } = Process::start(&mut server());
    drop(output);
    // Another test's child may hold the pipe for a moment, so that one reply still gets through.
    let is_read = |id| writeln!(input, "{}", stateless(call(id, "echo", &json!({})))).is_ok();
    assert!(!attempts().all(is_read));
    assert!(child.wait().unwrap().success());
}

#[test]
fn each_round_of_a_replay_can_be_served_by_another_process() {
    let first = stateless(call(1, "rounds", &json!({})));
    let (mut request, mut processes) = (first.clone(), Vec::new());
    let reply = loop {
        let mut process =
            Process::start(server().env("MCP_CAPS_STATE_KEY", "a secret that replicas share"));
        processes.push(process.child.id());
        let reply = process.ask(&request);
        process.finish();
        if reply["result"]["resultType"] != "input_required" {
            break reply;
        }
        request = retry(first.clone(), &reply);
    };
    assert_eq!((&reply["result"]["structuredContent"], processes.len()), (&json!(processes), 3));
    assert_eq!(Process::start(&mut server()).ask(&request)["error"]["code"], -32602);
}

#[cfg(target_os = "linux")]
mod within_256_mib {
    use super::*;
    use crate::{heavy_calls, peak_mib};

    /// A server that aborts if its heap and stacks pass the cap.
    fn capped() -> Process {
        let mut shell = Command::new("sh");
        Process::start(shell.args([
            "-c",
            r#"ulimit -d 262144 && exec "$0""#,
            env!("CARGO_BIN_EXE_outside"),
        ]))
    }

    #[test]
    fn no_message_takes_160_mib() {
        for (line, is_served) in heavy_calls() {
            let mut process = Process::start(&mut server());
            writeln!(process.input, "{line}").unwrap();
            let (reply, peak) = (process.next(), peak_mib(&process.child));
            assert_eq!(reply["result"]["isError"] == false, is_served, "{reply}");
            assert!(peak < 160, "{peak} MiB for {}", &line[..120]);
        }
    }

    #[test]
    fn a_huge_line_is_refused() {
        let mut process = capped();
        process
            .input
            .write_all(br#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":""#)
            .unwrap();
        (0..400).for_each(|_| process.input.write_all(&vec![b'a'; 1 << 20]).unwrap());
        process.input.write_all(b"\"},\"id\":7}\n").unwrap();
        let reply = process.next();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(7), &json!(-32600)));
        assert_eq!(
            text(&process.ask(&stateless(call(1, "echo", &json!({ "text": "alive" }))))),
            "alive"
        );
    }

    #[test]
    fn fifty_thousand_unanswered_questions_leave_it_serving() {
        for is_stateless in [true, false] {
            let mut process = Process::start(&mut server());
            let shape = move |request| if is_stateless { stateless(request) } else { request };
            if !is_stateless {
                process.ask(&initialize(&json!({ "elicitation": {} })));
            }
            let Process { mut child, mut input, mut output } = process;
            let writer = std::thread::spawn(move || {
                let line =
                    shape(call(0, "confirm", &json!({ "text": "x".repeat(2048) }))).to_string();
                for id in 1..=50_000 {
                    input
                        .write_all(
                            (line.replacen(r#""id":0"#, &format!(r#""id":{id}"#), 1) + "\n")
                                .as_bytes(),
                        )
                        .unwrap();
                }
                input
                    .write_all(
                        format!("{}\n", shape(call(0, "echo", &json!({ "text": "alive" }))))
                            .as_bytes(),
                    )
                    .unwrap();
                input
            });
            let (mut questions, mut is_alive) = (0, false);
            for line in output.by_ref().map(Result::unwrap) {
                assert!(!line.contains(r#""error""#), "{line}");
                questions += usize::from(line.contains("elicitation/create"));
                is_alive |= line.contains("alive");
                if is_alive && questions == 50_000 {
                    break;
                }
            }
            assert_eq!((questions, is_alive), (50_000, true));
            let peak = peak_mib(&child);
            assert!(peak < 256, "the peak was {peak} MiB");
            drop((writer.join().unwrap(), child.kill(), child.wait()));
        }
    }

    #[test]
    fn a_client_that_stops_reading_loses_no_reply() {
        let Process { mut child, mut input, output } = capped();
        let line =
            format!("{}\n", stateless(call(0, "echo", &json!({ "text": "x".repeat(1 << 20) }))));
        let (sent, progress) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for id in 1..=200 {
                input
                    .write_all(line.replacen(r#""id":0"#, &format!(r#""id":{id}"#), 1).as_bytes())
                    .unwrap();
                sent.send(()).unwrap_or_default();
            }
        });
        let mut before_the_stall = 0;
        while progress.recv_timeout(std::time::Duration::from_secs(2)).is_ok() {
            before_the_stall += 1;
        }
        assert!(before_the_stall < 200);
        assert_eq!(output.map(Result::unwrap).filter(|line| line.len() > 1 << 20).count(), 200);
        assert!(child.wait().unwrap().success());
    }
}
