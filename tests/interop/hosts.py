"""Calls each tool of the `kinds` example through five real hosts, and checks what the model is told."""

import json
import subprocess
import sys

HOSTS = ["claude", "codex", "gemini", "opencode", "copilot"]
PEN = {"colour": "red", "width": 0.5}
LEAF = {"title": "b", "parts": []}

# A tool, its arguments, and what the model may be told. Some hosts pass on structured output in place of the text.
CALLS = [
    ("text", {"text": "héllo \"you\""}, ['héllo "you"']),
    ("text", {"text": "42"}, ["42", {"result": "42"}]),
    ("text", {"text": "[1]"}, ["[1]", {"result": "[1]"}]),
    ("integer", {"left": 234}, [1234]),
    ("integer", {"left": 1, "right": 2, "wait_for_previous": True}, [3]),
    ("fraction", {"value": 0.2}, [0.1]),
    ("truth", {"value": True}, [False]),
    ("list", {"words": ["b", "a"]}, [["a", "b"]]),
    ("list", {"words": []}, [[]]),
    ("pair", {"at": [1, 2]}, [[2, 1]]),
    ("map", {"counts": {"a": 1}}, [{"1": "a"}]),
    ("record", {"pen": PEN}, [PEN]),
    ("choice", {"colour": "red"}, ["red", {"result": "red"}]),
    ("variant", {"op": "remove", "line": 7}, [{"op": "remove", "line": 7}]),
    ("recursive", {"outline": {"title": "a", "parts": [LEAF]}}, [[LEAF]]),
    ("optional", {"from": "::1"}, ["::1 with limit None"]),
    ("anything", {"value": [1, {"a": None}]}, [[1, {"a": None}]]),
    ("bytes", {"text": "hi"}, [[104, 105]]),
    ("contents", {}, ["the first part the second part"]),
    ("worded", {}, ["a green pen", {"colour": "green", "width": None}, 'a green pen {"colour":"green","width":null}']),
    ("nothing", {}, ["", "(mcp__desk__nothing completed with no output)", []]),
]
FAILURE = "the well is dry"


def texts(item):
    """The text in a tool result, in any vendor's shape."""
    if isinstance(item, str):
        yield item
    elif isinstance(item, list):
        for part in item:
            yield from texts(part)
    elif isinstance(item, dict):
        for key in ["functionResponse", "response", "content", "output", "text", "error"]:
            yield from texts(item.get(key))


def told(item):
    """Without white space, and without what hosts put around a result."""
    text = "".join(texts(item)).rpartition("\nOutput:")[2]
    return "".join(text.replace("<untrusted_context>", "").replace("</untrusted_context>", "").split())


def spellings(expected):
    for value in expected:
        for form in [value] if isinstance(value, str) else [json.dumps(value), json.dumps({"result": value})]:
            yield "".join(form.split())


def check(runner, binary, host, transport):
    calls = [f"{tool}={json.dumps(arguments)}" for tool, arguments, _ in CALLS] + ["failing"]
    output = subprocess.check_output([sys.executable, runner, *transport, "--host", host, binary, *calls], text=True)
    assert output.startswith(f"{host}: {len(calls)} of {len(calls)} results"), output
    *results, failure = map(json.loads, output.splitlines()[1:])
    wrong = [(call, result) for call, result in zip(CALLS, results) if told(result) not in spellings(call[2])]
    assert not wrong, f"{host} {transport}: {json.dumps(wrong, indent=1)}"
    assert FAILURE in json.dumps(failure), failure
    print(f"{host} on {'HTTP' if transport else 'stdio'}: {len(calls)} results are right")


if __name__ == "__main__":
    for host in HOSTS:
        for transport in [[], ["--http"]]:
            check(*sys.argv[1:], host, transport)
