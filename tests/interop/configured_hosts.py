"""Gives each real host the output of `config` in place of the runner's own entry, and calls a tool."""

import json
import pathlib
import runpy
import subprocess
import sys

# For each host: its name to us, the file, and what it needs in order to call tools unasked.
HOSTS = {
    "claude": ("claude-code", "mcp.json", []),
    "codex": ("codex", ".codex/config.toml", []),
    "gemini": ("gemini-cli", ".gemini/settings.json", ["--yolo"]),
    "opencode": ("opencode", "opencode.json", []),
    "copilot": ("github-copilot-cli", ".copilot/mcp-config.json", []),
}


def main(runner, binary):
    runner = runpy.run_path(runner)["converse"].__globals__
    runner["isolate"]()
    usual_launch = runner["launch"]

    def launch(host, _target, model, home):
        arguments, environment = usual_launch(host, "unused", model, home)
        name, file, more = HOSTS[host]
        ours, theirs = subprocess.check_output([binary, "config", name], text=True), (home / file).read_text()
        if file.endswith(".toml"):
            # Otherwise a run with no person does not wait for the server.
            (home / file).write_text(theirs.split("[mcp_servers")[0] + ours + "required = true\n")
        else:
            (home / file).write_text(json.dumps(json.loads(theirs) | json.loads(ours)))
        return arguments + more, environment

    runner["launch"] = launch
    for host in HOSTS:
        requests, output = runner["converse"](host, "unused", [("integer", {"left": 234})])
        assert any("1234" in json.dumps(it) for request in requests for it in runner["results"](request)), output
        print(f"{host}: started from its `config`")


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]).resolve())
