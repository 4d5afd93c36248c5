"""Three replicas with no Redis, behind nginx as the manual configures it."""

import json
import os
import sys
import urllib.request

from servers import free_port, nginx, replica

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}},
}
YES = {"action": "accept", "content": {"confirm": True}}
ENVIRONMENT = {**os.environ, "MCP_CAPS_STATE_KEY": "a secret that the replicas share"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def request(port, method, params, token="ada"):
    headers = {
        "authorization": f"Bearer {token}",
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": method,
        "mcp-name": params.get("name") or params["taskId"],
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}})
    with DIRECT.open(urllib.request.Request(f"http://127.0.0.1:{port}/mcp", body.encode(), headers), timeout=30) as reply:
        return json.load(reply)


def converse(port, tool, token="ada", between_rounds=lambda: None):
    reply = request(port, "tools/call", {"name": tool}, token)
    while (result := reply.get("result", {})).get("resultType") == "input_required":
        between_rounds()
        answers = dict.fromkeys(result["inputRequests"], YES)
        params = {"name": tool, "requestState": result["requestState"], "inputResponses": answers}
        reply = request(port, "tools/call", params, token)
    return reply


def poll_new_task(port, token="ada"):
    task = request(port, "tools/call", {"name": "task"}, token)["result"]["taskId"]
    return request(port, "tasks/get", {"taskId": task}, token)


def main(binary):
    ports = [free_port() for _ in range(3)]
    replicas = [replica(binary, port, ENVIRONMENT) for port in ports]

    def kill_or_restart():
        if replicas[0].poll() is None:
            replicas[0].kill()
            replicas[0].wait()
        else:
            replicas[0] = replica(binary, ports[0], ENVIRONMENT)

    try:
        with nginx(ports, has_affinity=False) as front:
            assert len(set(converse(front, "rounds")["result"]["structuredContent"])) == 3
            for reply in [converse(front, "confirm"), poll_new_task(front)]:
                assert "another replica" in reply["error"]["message"], reply
            for _ in range(20):
                reply = converse(front, "rounds", between_rounds=kill_or_restart)
                assert len(reply["result"]["structuredContent"]) == 3, reply
        with nginx(ports, has_affinity=True) as front:
            tokens = [f"user-{number}" for number in range(30)]
            assert all("result" in converse(front, "confirm", it) and "result" in poll_new_task(front, it) for it in tokens)
            assert len({converse(front, "rounds", it)["result"]["structuredContent"][0] for it in tokens}) > 1
    finally:
        for process in replicas:
            process.kill()
    print("replicas: ok")


if __name__ == "__main__":
    main(sys.argv[1])
