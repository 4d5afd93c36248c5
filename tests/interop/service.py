"""Replicas on a Redis of their own, an issuer for them, and a client that picks its replica."""

import collections
import contextlib
import http.client
import http.server
import json
import os
import pathlib
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
import urllib.parse

from servers import free_port, listening

KEY = "a secret that the replicas share"
AUDIENCE = "https://depot.example/mcp"
YES = {"action": "accept", "content": {"confirm": True}}
CAPABILITIES = {"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}
ADA = "token-of+ada+work"


def eventually(look, patience=30):
    deadline = time.monotonic() + patience
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Issuer(http.server.BaseHTTPRequestHandler):
    """Takes a token for what it says: `token-of+NAME+SCOPE+..`."""

    def do_GET(self):
        url = f"http://127.0.0.1:{self.server.server_port}"
        self.reply({"issuer": url, "introspection_endpoint": url})

    def do_POST(self):
        form = urllib.parse.parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
        _, name, *scopes = form["token"][0].split("+")
        self.reply({"active": True, "sub": name, "scope": " ".join(scopes), "aud": AUDIENCE, "exp": time.time() + 3600, "team": "blue"})

    def reply(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class Redis:
    def __init__(self, folder, options):
        self.port = free_port()
        program = os.environ.get("REDIS_SERVER", "redis-server")
        self.command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--dir", folder, "--save", "", *options]
        self.start()

    def start(self):
        self.process = listening(self.command, self.port, stdout=subprocess.DEVNULL)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __call__(self, *words):
        words = [it if isinstance(it, bytes) else str(it).encode() for it in words]
        with socket.create_connection(("127.0.0.1", self.port)) as connection, connection.makefile("rb") as replies:
            connection.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(it), it) for it in words))
            return self.read(replies)

    def read(self, replies):
        kind, rest = replies.read(1), replies.readline().strip()
        assert kind != b"-", rest
        if kind == b"*":
            return [self.read(replies) for _ in range(int(rest))]
        if kind == b"$":
            return replies.read(int(rest) + 2)[:-2] if rest != b"-1" else None
        return int(rest) if kind == b":" else rest


class Reply:
    """An HTTP response, as the messages in it."""

    def __init__(self, port, method, headers, body=None, path="/mcp"):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        with contextlib.ExitStack() as failing:
            failing.callback(self.connection.close)
            self.connection.request(method, path, body and json.dumps(body), headers)
            self.response = self.connection.getresponse()
            failing.pop_all()
        self.status, self.last_id = self.response.status, None

    def __iter__(self):
        for line in self.response:
            if line.startswith(b"id: "):
                self.last_id = line[4:].strip().decode()
            elif (text := line.removeprefix(b"data: ")).startswith((b"{", b"[")):
                yield json.loads(text)

    def next(self):
        return next(iter(self))

    def last(self):
        return list(self)[-1]

    def close(self):
        with contextlib.suppress(AttributeError):
            self.response.close()
        self.connection.close()

    __del__ = close


def headers_of(token):
    return {"authorization": f"Bearer {token}", "content-type": "application/json", "accept": "application/json, text/event-stream"}


def request(port, method, token=ADA, capabilities=CAPABILITIES, meta=None, **params):
    """On 2026-07-28."""
    name = params.get("name") or params.get("taskId", "")
    headers = {**headers_of(token), "mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": name}
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities, **(meta or {})}
    return Reply(port, "POST", headers, {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}})


def call(port, tool, arguments=None, after=None, **options):
    """With `after`, a retry that says yes to each question of that reply."""
    if after:
        options |= {"requestState": after["result"]["requestState"], "inputResponses": dict.fromkeys(after["result"]["inputRequests"], YES)}
    return request(port, "tools/call", name=tool, arguments=arguments or {}, **options).last()


def start_task(port, tool, arguments=None, **options):
    return call(port, tool, arguments, **options)["result"]["taskId"]


def task(port, its_id, **options):
    return request(port, "tasks/get", taskId=its_id, **options).last()


def task_when(port, its_id, *statuses, patience=30, **options):
    return eventually(lambda: (it := task(port, its_id, **options).get("result", {})).get("status") in statuses and it, patience)


def failure(reply):
    return reply["error"]["message"] if "error" in reply else reply["result"].get("isError") and reply["result"]["content"][0]["text"]


class Session:
    def __init__(self, port, revision="2025-11-25"):
        self.headers, self.requests = headers_of(ADA), 0
        client = {"protocolVersion": revision, "capabilities": {"elicitation": {}}, "clientInfo": {"name": "test", "version": "0"}}
        self.headers["mcp-session-id"] = dict(self.request(port, "initialize", **client).response.headers)["mcp-session-id"]
        self.send(port, method="notifications/initialized")

    def send(self, port, **message):
        return Reply(port, "POST", self.headers, {"jsonrpc": "2.0", **message})

    def request(self, port, method, **params):
        self.requests += 1
        return self.send(port, id=self.requests, method=method, params=params)

    def call(self, port, tool, /, **arguments):
        return self.request(port, "tools/call", name=tool, arguments=arguments)

    def get(self, port, last_id=None):
        return Reply(port, "GET", self.headers | ({"last-event-id": last_id} if last_id else {}))


class ServiceTest(unittest.TestCase):
    def deploy(self, count=3, redis=(), program="outside", has_issuer=True, **variables):
        """Gives the replicas' ports. What Redis is told survives its restart, unless `redis` says otherwise."""
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.redis = Redis(self.folder, ["--appendonly", "yes", *redis])
        self.addCleanup(lambda: self.redis.stop())
        issuer = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Issuer)
        threading.Thread(target=issuer.serve_forever, args=[0.02]).start()
        self.addCleanup(issuer.server_close)
        self.addCleanup(issuer.shutdown)
        self.command = [pathlib.Path(os.environ["BUILT"], program)]
        self.environment = {**os.environ, "MCP_CAPS_STATE_KEY": KEY, "MCP_CAPS_REDIS_URL": f"redis://127.0.0.1:{self.redis.port}"}
        self.environment |= {"DEPOT": str(self.folder / "effects"), "LEASE_MS": "2000", **variables}
        if has_issuer:
            self.command += ["--oauth-issuer", f"http://127.0.0.1:{issuer.server_port}", "--public-url", AUDIENCE]
            self.environment |= {"MCP_CAPS_OAUTH_CLIENT_ID": "depot", "MCP_CAPS_OAUTH_CLIENT_SECRET": "secret"}
        self.replicas = {}
        return [self.start(free_port()) for _ in range(count)]

    def start(self, port, **variables):
        with open(self.folder / "log", "a") as log:
            process = listening([*self.command, "--http", str(port)], port, self.environment | variables, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.replicas[port] = process
        return port

    def stop(self, port, how=signal.SIGKILL):
        self.replicas[port].send_signal(how)
        return self.replicas[port].wait(60)

    def effects(self, name=None):
        """How often each has happened: for one call by what it did, or for all by the call too."""
        path = self.folder / "effects"
        lines = [it.split() for it in path.read_text().splitlines()] if path.exists() else []
        return collections.Counter(what if name else (of, what) for of, what, _ in lines if name in (None, of))
