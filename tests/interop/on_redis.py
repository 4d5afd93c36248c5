"""Replicas on Redis, with no affinity: each feature, and each failure by itself."""

import base64
import concurrent.futures
import json
import os
import pathlib
import signal
import sqlite3
import subprocess
import time

import official
from servers import free_port, nginx
from service import ADA, KEY, YES, Reply, ServiceTest, Session, call, eventually, failure, request, start_task, task, task_when

BOB = "token-of+bob+work"
ONCE = {"0": 1, "1": 1, "end": 1}
STEPS = {"0": 1, "1": 1, "2": 1}
FOREVER = 600_000


def tools(port):
    return [it["name"] for it in request(port, "tools/list").last()["result"]["tools"]]


def listen(port, **notifications):
    stream = request(port, "subscriptions/listen", notifications=notifications)
    stream.granted = stream.next()["params"]["notifications"]
    return stream


def answer(port, asking):
    return request(port, "tasks/update", taskId=asking["taskId"], inputResponses=dict.fromkeys(asking["inputRequests"], YES)).last()


class Questions(ServiceTest):
    def test_a_retry_finds_its_handler_whatever_its_size(self):
        a, b, c = self.deploy()
        for name, text in [("small", "é"), ("large", "x" * 300_000)]:
            arguments = {"name": name, "text": text}
            second = call(b, "converse", arguments, after=call(a, "converse", arguments), meta={"progressToken": 1})
            self.assertEqual(call(c, "converse", arguments, after=second)["result"]["content"][0]["text"], text)
            self.assertEqual(self.effects(name), ONCE)

    def test_racing_retries_have_one_winner(self):
        ports = self.deploy()
        asked = call(ports[0], "converse", {"name": "race"})
        with concurrent.futures.ThreadPoolExecutor(9) as pool:
            replies = list(pool.map(lambda port: call(port, "converse", {"name": "race"}, after=asked), ports * 3))
        self.assertEqual(sum("result" in it for it in replies), 1)
        self.assertEqual(self.effects("race"), {"0": 1, "1": 1})

    def test_a_retry_is_judged_by_its_own_token_and_capabilities(self):
        a, b = self.deploy(2)
        arguments = {"name": "judged"}
        asked = call(a, "converse", arguments)
        self.assertIn("another caller", failure(call(b, "converse", arguments, after=asked, token=BOB)))
        refusal = request(b, "tools/call", "token-of+ada", name="converse", arguments=arguments, requestState=asked["result"]["requestState"])
        self.assertEqual((refusal.status, 'scope="work"' in refusal.response.headers["www-authenticate"]), (403, True))
        self.assertEqual(call(b, "converse", arguments, after=asked, capabilities={})["error"]["code"], -32021)
        self.assertIn("inputRequests", call(b, "converse", arguments, after=asked, token=ADA + "+more")["result"])

    def test_a_retry_waits_for_a_replica_that_is_reconnecting(self):
        a, b = self.deploy(2)
        asked = call(a, "converse", {"name": "patient"})
        task(b, "any")
        oldest = self.redis("CLIENT", "LIST", "TYPE", "pubsub").split()[0].removeprefix(b"id=")
        self.redis("CLIENT", "KILL", "ID", oldest)
        self.assertIn("inputRequests", call(b, "converse", {"name": "patient"}, after=asked)["result"])

    def test_a_call_whose_replica_was_killed_is_told_to_start_again(self):
        a, b = self.deploy(2)
        asked, session = call(a, "converse", {"name": "lost"}), Session(a)
        stream = session.call(a, "converse", name="live")
        question = stream.next()
        self.stop(a)
        self.assertIn("Start the call again", failure(session.send(b, id=question["id"], result=YES).last()))
        self.assertIn("Start the call again", failure(call(b, "converse", {"name": "lost"}, after=asked)))
        reply = session.get(b, stream.last_id).last()
        self.assertEqual((reply["id"], "Start the call again" in failure(reply)), (session.requests, True))

    def test_a_retry_that_was_given_up_does_not_run_when_its_replica_wakes(self):
        a, b = self.deploy(2)
        asked = call(a, "converse", {"name": "late"})
        self.replicas[a].send_signal(signal.SIGSTOP)
        self.assertIn("Start the call again", failure(call(b, "converse", {"name": "late"}, after=asked)))
        self.replicas[a].send_signal(signal.SIGCONT)
        eventually(lambda: "taskId" in call(a, "job", {"name": "later"})["result"])
        self.assertEqual(self.effects("late"), {"0": 1})


class Sessions(ServiceTest):
    def test_answers_the_log_level_and_resuming_work_anywhere(self):
        a, b, c = self.deploy()
        session = Session(a)
        stream = session.call(b, "converse", name="live")
        first = stream.next()
        stream.close()
        self.assertEqual(session.send(c, id=first["id"], result=YES).status, 202)
        resumed = session.get(a, stream.last_id)
        session.send(a, id=resumed.next()["id"], result=YES)
        self.assertFalse(failure(resumed.last()))
        self.assertEqual(self.effects("live"), ONCE)
        for level, messages in [("info", 2), ("error", 1)]:
            session.request(c, "logging/setLevel", level=level).last()
            self.assertEqual([len(list(session.call(it, "pause", ms=0))) for it in (a, b, c)], [messages] * 3)

    def test_a_cancellation_and_a_delete_reach_the_call(self):
        a, b, c = self.deploy()
        session = Session(a)
        cancelled = session.call(b, "pause", ms=FOREVER)
        session.send(c, method="notifications/cancelled", params={"requestId": session.requests})
        self.assertEqual(list(cancelled), [])
        running, standalone = session.call(b, "pause", ms=FOREVER), session.get(b)
        self.assertEqual(Reply(c, "DELETE", session.headers | {"authorization": f"Bearer {BOB}"}).status, 404)
        self.assertEqual(Reply(c, "DELETE", session.headers).status, 204)
        self.assertEqual((list(running), list(standalone)), ([], []))
        self.assertEqual([session.request(it, "ping").status for it in (a, b, c)], [404] * 3)

    def test_subscriptions_survive_the_replica_that_opened_the_session(self):
        a, b, c = self.deploy()
        session = Session(a)
        for uri in ["note://kept", "note://dropped", "note://last"]:
            self.assertEqual(session.request(b, "resources/subscribe", uri=uri).last()["result"], {})
        session.request(c, "resources/unsubscribe", uri="note://dropped").last()

        def heard_on(stream):
            for uri in ["note://kept", "note://dropped", "note://last"]:
                call(c, "touch", {"uri": uri})
            return [stream.next()["params"]["uri"] for _ in range(2)]

        stream = session.get(b)
        self.assertEqual(heard_on(stream), ["note://kept", "note://last"])
        self.stop(a)
        self.assertEqual(list(stream), [])
        stream = session.get(b, stream.last_id)
        assumed = [stream.next()["params"].get("uri") for _ in range(3)]
        self.assertEqual(assumed, [None, "note://kept", "note://last"])
        self.assertEqual(heard_on(stream), ["note://kept", "note://last"])


class Tasks(ServiceTest):
    def test_a_task_is_polled_answered_watched_and_cancelled_anywhere(self):
        a, b, c = self.deploy()
        its_id = start_task(a, "asking_job", {"name": "asks"})
        stream = listen(c, taskIds=[its_id, "unknown"])
        self.assertEqual(stream.granted, {"taskIds": [its_id]})
        asking = task_when(b, its_id, "input_required")
        self.assertEqual(task(b, its_id, capabilities={"extensions": {"io.modelcontextprotocol/tasks": {}}})["error"]["code"], -32021)
        self.assertIn("unknown", failure(task(b, its_id, token=BOB)))
        for port in (c, b):
            answer(port, asking)
            self.assertNotEqual(task(port, its_id)["result"].get("inputRequests"), asking["inputRequests"])
            asking = task_when(a, its_id, "input_required", "completed")
        self.assertIn("result", next(it["params"] for it in stream if it["params"]["status"] == "completed"))
        self.assertEqual(self.effects("asks"), {"0": 1, "1": 1})

        cancelled = start_task(a, "fragile", {"name": "cancelled", "ms": FOREVER})
        request(b, "tasks/cancel", taskId=cancelled).last()
        self.assertEqual(task(c, cancelled)["result"]["status"], "cancelled")
        self.assertEqual(self.stop(a, signal.SIGTERM), 0)
        self.assertNotIn("unfinished", (self.folder / "log").read_text())

    def test_a_confirmed_replay_tool_becomes_a_task(self):
        a, b = self.deploy(2)
        task_when(a, start_task(b, "confirmed_job", after=call(a, "confirmed_job")), "completed")

    def test_a_result_outlives_every_replica_and_a_change_of_key(self):
        (a,) = self.deploy(1)
        its_id = start_task(a, "fragile", {"name": "large", "ms": 0, "bytes": 300_000})
        result = task_when(a, its_id, "completed")
        self.stop(a)
        self.assertEqual(task(self.start(a, MCP_CAPS_STATE_KEY=f"a newer secret of theirs,{KEY}"), its_id)["result"], result)
        self.assertIn("MCP_CAPS_STATE_KEY differs", failure(task(self.start(free_port(), MCP_CAPS_STATE_KEY="k" * 16), its_id)))

    def test_after_a_kill_replay_tasks_go_on_and_others_fail(self):
        a, b = self.deploy(2, LEASE_MS="")
        asks = start_task(a, "asking_job", {"name": "asks"})
        answer(b, task_when(b, asks, "input_required"))
        second = task_when(b, asks, "input_required")
        jobs = [start_task(a, "job", {"name": name, "ms": 1000}, meta={"mark": 7}) for name in ["moved", "exiled"]]
        fragile = start_task(a, "fragile", {"name": "fragile", "ms": FOREVER})
        eventually(lambda: task(b, jobs[0])["result"].get("statusMessage") == "step 0")
        self.stop(a)
        answer(b, second)

        self.assertIn("has stopped", task_when(b, fragile, "failed", patience=20)["error"]["message"])
        self.assertEqual(task_when(b, jobs[1], "failed")["statusMessage"], "not without headers")
        processes = [self.replicas[it].pid for it in (a, b, b)]
        expected = {"processes": processes, "caller": ["ada", ["work"], "blue"], "mark": 7, "headers": False}
        self.assertEqual(json.loads(task_when(b, jobs[0], "completed")["result"]["content"][0]["text"]), expected)
        task_when(b, asks, "completed")
        self.assertEqual([self.effects(it) for it in ["moved", "asks", "fragile"]], [STEPS, {"0": 1, "1": 1}, {"begin": 1}])

    def test_a_replica_that_was_paused_overwrites_nothing(self):
        a, b = self.deploy(2)
        ids = [start_task(a, "job", {"name": "job", "ms": 500}), start_task(a, "fragile", {"name": "fragile", "ms": 1000})]
        self.replicas[a].send_signal(signal.SIGSTOP)
        ended = [task_when(b, ids[0], "completed"), task_when(b, ids[1], "failed")]
        self.replicas[a].send_signal(signal.SIGCONT)
        eventually(lambda: "result" in task(a, ids[0]))
        self.stop(a, signal.SIGTERM)
        self.assertEqual([task(b, it)["result"] for it in ids], ended)
        # The step that was under way ran in both places. No later one did.
        self.assertEqual(self.effects("job") | {"0": 2}, {**STEPS, "0": 2})

    def test_the_limits_hold_for_the_whole_service(self):
        ports = self.deploy(TASKS="10")
        begin = lambda number, token=ADA: call(ports[number % 3], "fragile", {"name": "held", "ms": FOREVER}, token=token)
        ids = [begin(number)["result"]["taskId"] for number in range(9)]
        self.assertIn("holds their share", failure(begin(0)))
        self.assertFalse(failure(begin(1, BOB)))
        self.assertIn("limit of 10 tasks", failure(begin(2, "token-of+eve")))
        request(ports[1], "tasks/cancel", taskId=ids[0]).last()
        self.assertFalse(failure(begin(2, "token-of+eve")))
        self.assertIn("unknown", failure(task(ports[0], ids[0])))

    def test_steps_count_towards_the_bytes_of_tasks(self):
        (a,) = self.deploy(1, TASK_BYTES="1000000")
        self.assertIn("250000 bytes", task_when(a, start_task(a, "greedy_job", {"megabytes": 1}), "failed")["statusMessage"])
        self.assertLess(int(self.redis("HGET", "depot:tasks:ledger", "bytes")), 10_000)

    def test_tasks_that_cannot_be_read_hold_up_no_others(self):
        (a,) = self.deploy(1, MCP_CAPS_STATE_KEY="a key that has been lost")
        for _ in range(70):
            start_task(a, "fragile", {"name": "unread", "ms": FOREVER})
        self.stop(a)
        self.start(a, MCP_CAPS_STATE_KEY=KEY)
        its_id = start_task(a, "job", {"name": "job", "ms": 300})
        self.stop(a, signal.SIGTERM)
        task_when(self.start(a, MCP_CAPS_STATE_KEY=KEY), its_id, "completed")

    def test_an_export_of_tickets_survives_a_restart(self):
        self.deploy(0, program="examples/tickets")
        self.environment["TICKETS_DB"] = str(self.folder / "tickets.db")
        port, token = self.start(free_port()), "token-of+ada+tickets:read"
        database = sqlite3.connect(self.environment["TICKETS_DB"])
        database.executemany("INSERT INTO tickets VALUES (?, 'ada', 'A title', TRUE)", [[it] for it in range(50_000)])
        database.commit()
        database.close()
        its_id = start_task(port, "export", token=token)
        eventually(lambda: task(port, its_id, token=token)["result"].get("statusMessage"))
        self.stop(port, signal.SIGTERM)
        self.assertIn(b"nobody", self.redis("ZRANGE", "tickets:tasks:running", 0, 0)[0])
        lines = task_when(self.start(port), its_id, "completed", token=token)["result"]["content"][0]["text"].splitlines()
        self.assertEqual([json.loads(it)["id"] for it in lines], list(range(50_000)))


class Changes(ServiceTest):
    def test_changes_switches_and_run_time_tools_reach_every_replica(self):
        a, b, c = self.deploy()
        streams = [listen(it, toolsListChanged=True, resourceSubscriptions=["note://a"]) for it in (a, b, c)]
        self.assertNotIn("sales", tools(b))
        for tool, arguments, method in [
            ("switch", {"on": True}, "tools/list_changed"),
            ("touch", {"uri": "note://a"}, "resources/updated"),
            ("add_report", {"name": "sales"}, "tools/list_changed"),
            ("touch", {"uri": "note://a"}, "resources/updated"),
        ]:
            call(a, tool, arguments)
            self.assertEqual([it.next()["method"] for it in streams], [f"notifications/{method}"] * 3)
        for port in [b, self.start(free_port())]:
            self.assertLessEqual({"hidden", "sales"}, set(tools(port)))

    def test_the_rate_limit_is_shared_and_holds_alone_without_redis(self):
        ports = self.deploy(RATE="4")
        served = lambda ports, token=ADA: [not failure(call(it, "pause", {"ms": 0}, token=token)) for it in ports]
        self.assertEqual(served(ports * 2), [True] * 4 + [False] * 2)
        self.assertRegex(failure(call(ports[0], "pause", {"ms": 0})), r"try again in (8\d\d|900) s")
        self.redis.stop()
        self.assertEqual(served(ports[:1] * 5, BOB), [True] * 4 + [False])


class Store(ServiceTest):
    def test_a_stateless_call_makes_no_trip(self):
        (a,) = self.deploy(1, LEASE_MS="3600000")
        task(a, "any")
        self.redis("CONFIG", "RESETSTAT")
        for _ in range(20):
            call(a, "pause", {"ms": 0})
        self.assertLess(int(self.redis("INFO", "stats").split(b"total_commands_processed:")[1].split()[0]), 20)

    def test_an_outage_spares_stateless_calls_and_ends_by_itself(self):
        a, b = self.deploy(2, redis=["--appendonly", "no"])
        call(a, "switch", {"on": True})
        eventually(lambda: "hidden" in tools(b))
        session, stream = Session(a), listen(b, resourceSubscriptions=["note://a"])
        self.redis.stop()
        late = self.start(free_port())
        for port in (a, late):
            self.assertFalse(failure(call(port, "pause", {"ms": 0})))
            self.assertIn("Redis", failure(call(port, "fragile", {"name": "unstored", "ms": 0})))
            self.assertEqual(session.request(port, "ping").status, 503)
            self.assertEqual(Reply(port, "GET", {}, path="/healthz").status, 200)
        call(a, "touch", {"uri": "note://a"})
        self.redis.start()
        self.assertEqual(stream.next()["params"]["uri"], "note://a")
        eventually(lambda: session.request(a, "ping").status == 404)
        task_when(b, start_task(a, "job", {"name": "after"}), "completed")
        eventually(lambda: "hidden" in tools(late))
        self.assertEqual(self.effects("unstored"), {})

    def fill(self, a):
        call(a, "switch", {"on": True})
        session = Session(a)
        session.request(a, "logging/setLevel", level="info").last()
        session.request(a, "resources/subscribe", uri="note://private").last()
        ended, asks = start_task(a, "job", {"name": "private"}), start_task(a, "asking_job", {"name": "private"})
        task_when(a, ended, "completed")
        answer(a, task_when(a, asks, "input_required"))
        task_when(a, asks, "input_required")
        return {"session": session.headers["mcp-session-id"], "ended": ended, "asks": asks}

    def test_what_is_stored_is_sealed_and_expires(self):
        (a,) = self.deploy(1, RATE="100")
        ids = self.fill(a)
        for key in self.redis("KEYS", "*"):
            self.assertTrue(key.startswith(b"depot:"), key)
            self.assertEqual(self.redis("PTTL", key) == -1, key == b"depot:switches", key)
        written = b"".join(it.read_bytes() for it in self.folder.rglob("*.aof"))
        self.assertIn(b"depot:task:", written)
        for secret in ["token-of", "private", "hidden", '"ada"', "blue", *ids.values()]:
            self.assertNotIn(secret.encode(), written)

    def test_records_of_format_1_open(self):
        (a,) = self.deploy(1)
        fixture = pathlib.Path(__file__).with_name("records-format-1.json")
        if "RECORD_AS" in os.environ:
            return self.record(a, pathlib.Path(os.environ["RECORD_AS"]))
        saved = json.loads(fixture.read_text())
        self.stop(a)
        self.redis("FLUSHALL")
        (self.folder / "effects").unlink(missing_ok=True)
        for command in saved["commands"]:
            self.redis(*map(base64.b64decode, command))
        self.start(a)
        self.assertIn("hidden", tools(a))
        self.assertIn("processes", task(a, saved["ended"])["result"]["result"]["content"][0]["text"])
        answer(a, task_when(a, saved["asks"], "input_required"))
        task_when(a, saved["asks"], "completed")
        self.assertEqual(self.effects("private"), {"1": 1})
        session = Session(a)
        session.headers["mcp-session-id"] = saved["session"]
        self.assertEqual(len(list(session.call(a, "pause", ms=0))), 2)
        stream = session.get(a)
        self.assertEqual([stream.next()["params"].get("uri") for _ in range(2)], [None, "note://private"])

    def record(self, a, fixture):
        """For a new format. The file of a released one never changes."""
        ids, commands = self.fill(a), []
        self.stop(a)
        for key in sorted(set(self.redis("KEYS", "*")) - {b"depot:replicas"}):
            if self.redis("TYPE", key) == b"hash":
                commands.append([b"HSET", key, *self.redis("HGETALL", key)])
            else:
                commands.append([b"ZADD", key, *reversed(self.redis("ZRANGE", key, 0, -1, "WITHSCORES"))])
        fixture.write_text(json.dumps({**ids, "commands": [[base64.b64encode(it).decode() for it in words] for words in commands]}, indent=1) + "\n")

    def test_tls_and_a_password_that_stays_out_of_the_log(self):
        self.deploy(0)
        files = {name: str(self.folder / name) for name in ["key", "certificate"]}
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        subprocess.run([*command.split(), "-keyout", files["key"], "-out", files["certificate"]], check=True, capture_output=True)
        port = free_port()
        self.redis.stop()
        self.redis.command += ["--tls-port", str(port), "--tls-key-file", files["key"], "--tls-cert-file", files["certificate"]]
        self.redis.command += ["--tls-auth-clients", "no", "--requirepass", "hunter2"]
        self.redis.start()
        for password, trusted, works in [("hunter2", files["certificate"], True), ("hunter3", files["certificate"], False), ("hunter2", os.devnull, False)]:
            replica = self.start(free_port(), MCP_CAPS_REDIS_URL=f"rediss://:{password}@127.0.0.1:{port}/3", SSL_CERT_FILE=trusted)
            self.assertEqual(not failure(call(replica, "job", {"name": "secure"})), works)
            self.assertEqual(Reply(replica, "GET", {}, path="/healthz").status, 503 if password == "hunter3" else 200)
        self.assertNotIn("hunter", (self.folder / "log").read_text())

    def test_it_does_not_start_without_a_key_or_with_a_bad_url(self):
        self.deploy(0, has_issuer=False)
        keyless = {name: value for name, value in self.environment.items() if name != "MCP_CAPS_STATE_KEY"}
        for environment, words in [(keyless, "MCP_CAPS_STATE_KEY"), (self.environment | {"MCP_CAPS_REDIS_URL": "http://:hunter2@x"}, "redis://")]:
            run = subprocess.run([*self.command, "--http", "0"], env=environment, capture_output=True, text=True, timeout=30, check=False)
            self.assertEqual((run.returncode, words in run.stderr, "hunter2" in run.stderr), (2, True, False), run.stderr)


class Deployment(ServiceTest):
    def test_a_draining_replica_finishes_its_calls_and_hands_its_tasks_over(self):
        a, b = self.deploy(2, LEASE_MS="3600000")
        asked = call(a, "converse", {"name": "asks"})
        job, fragile = start_task(a, "job", {"name": "job", "ms": 400}), start_task(a, "fragile", {"name": "fragile", "ms": 1500})
        health = lambda: Reply(a, "GET", {"host": "10.1.2.3"}, path="/healthz").status
        self.assertEqual(health(), 200)
        self.replicas[a].terminate()
        eventually(lambda: health() == 503)
        self.assertIn(str(self.replicas[b].pid), task_when(b, job, "completed")["result"]["content"][0]["text"])
        second = call(b, "converse", {"name": "asks"}, after=asked)
        self.assertFalse(failure(call(b, "converse", {"name": "asks"}, after=second)))
        self.assertEqual(self.replicas[a].wait(20), 0)
        self.assertEqual(task(b, fragile)["result"]["status"], "completed")
        self.assertEqual([self.effects("job"), self.effects("asks")], [STEPS, ONCE])

    def test_a_hand_over_cuts_no_step_and_is_not_rate_limited(self):
        a, b, c = self.deploy(1, RATE="1", LEASE_MS="3600000") + [free_port(), free_port()]
        its_id = start_task(a, "tangled_job")
        answer(a, task_when(a, its_id, "input_required"))
        for leaving, coming, name in [(a, b, "asking"), (b, c, "bb")]:
            eventually(lambda: self.effects(name))
            self.stop(leaving, signal.SIGTERM)
            self.start(coming)
            self.assertNotEqual(task(coming, its_id)["result"]["status"], "completed")
        task_when(c, its_id, "completed")
        self.assertEqual(list(self.effects().values()), [1] * 18)

    def test_a_rolling_deployment_loses_no_call(self):
        ports = self.deploy()
        front, is_rolling = self.enterContext(nginx(ports)), True

        def keep_calling(client):
            names = []
            while is_rolling:
                names.append(f"{client}-{len(names)}")
                reply = None
                for _ in range(3):
                    reply = call(front, "converse", {"name": names[-1]}, after=reply)
                    self.assertFalse(failure(reply))
                time.sleep(0.05)
            return names

        with concurrent.futures.ThreadPoolExecutor() as pool:
            clients = [pool.submit(keep_calling, it) for it in range(3)]
            try:
                for port in ports:
                    self.stop(port, signal.SIGTERM)
                    self.start(port)
                    time.sleep(2.1)
            finally:
                is_rolling = False
        self.assertEqual(self.effects(), {(name, what): 1 for it in clients for name in it.result() for what in ONCE})

    def test_conformance_round_robin(self):
        front = self.enterContext(nginx(self.deploy(program="examples/conformance", has_issuer=False)))
        for revision in official.SCENARIOS:
            official.conformance(f"http://127.0.0.1:{front}/mcp", revision)
        subprocess.run(["node", "typescript-resume.mjs", f"http://127.0.0.1:{front}/mcp"], check=True)
