"""Drives the conformance example with the official suite and the official clients."""

import asyncio
import json
import pathlib
import re
import subprocess
import sys
import tempfile

from mcp import Client, StdioServerParameters, types
from servers import serving

# Required and unscored.
SCENARIOS = {"2025-11-25": 30 + 3, "2026-07-28": 37 + 13}


def checks_of(*arguments):
    """The checks of each scenario that the suite ran, none of which has failed or warned."""
    with tempfile.TemporaryDirectory() as results:
        run = subprocess.run(["conformance", *arguments, "--output-dir", results], capture_output=True, text=True, check=False)
        scenarios = [json.loads(path.read_text()) for path in pathlib.Path(results).rglob("checks.json")]
    faults = [check for checks in scenarios for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert not faults, json.dumps(faults, indent=2)
    assert run.returncode == 0 and scenarios, run.stdout + run.stderr
    return scenarios


def skills(url):
    for scenario in ["directory", "enumeration", "manifest"]:
        (checks,) = checks_of("server", "--url", url, "--scenario", f"sep-2640-skills-{scenario}", "--spec-version", "2026-07-28", "--force")
        assert all(it["status"] == "SUCCESS" for it in checks), json.dumps(checks, indent=2)
        print(f"skills, {scenario}: {len(checks)} checks passed, and none was skipped")


def our_client(binary):
    listed = subprocess.check_output(["conformance", "list"], text=True).split("Client scenarios")[1].split("\n\n")[0]
    for scenario, revisions in dict(re.findall(r"- (?!auth/)(\S+) \[(.*)\]", listed)).items():
        for revision in revisions.replace("extension", "2026-07-28").split(","):
            (checks,) = checks_of("client", "--command", binary, "--scenario", scenario, "--spec-version", revision, "--force")
            statuses = [it["status"] for it in checks]
            assert "SUCCESS" in statuses, json.dumps(checks, indent=2)
            print(f"our client, {scenario} {revision}: {statuses.count('SUCCESS')} passed, {statuses.count('SKIPPED')} skipped")


def conformance(url, revision):
    scenarios = checks_of("server", "--url", url, "--requirements", revision)
    assert len(scenarios) == SCENARIOS[revision], len(scenarios)
    print(f"conformance {revision}: {len(scenarios)} scenarios, no failure and no warning")


async def fill_form(_context, params):
    assert list(params.requested_schema["properties"]) == ["name"]
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def sample(_context, _params):
    return types.CreateMessageResult(role="assistant", content=types.TextContent(type="text", text="Hi"), model="m")


async def list_roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///work")])


async def python_client(server, mode, revision):
    callbacks = {"elicitation_callback": fill_form, "sampling_callback": sample, "list_roots_callback": list_roots}
    async with Client(server, mode=mode, **callbacks) as client:
        assert client.protocol_version == revision
        assert "greet" in [tool.name for tool in (await client.list_tools()).tools]
        asked = await client.call_tool("test_input_required_result_multiple_inputs", {})
        assert asked.content[0].text == "Hi Ada, with 1 roots", asked
        roots = await client.call_tool("test_input_required_result_list_roots", {})
        assert json.loads(roots.content[0].text) == ["file:///work"], roots
        assert (await client.call_tool("test_error_handling", {})).is_error
        assert "123" in (await client.read_resource("test://template/123/data")).contents[0].text
        assert (await client.get_prompt("test_prompt_with_image")).messages[0].content.type == "image"
    print(f"Python client {revision} on {'HTTP' if isinstance(server, str) else 'stdio'}: ok")


def main(binary):
    with serving(binary) as url:
        for revision, mode in [("2025-11-25", "legacy"), ("2026-07-28", "auto")]:
            conformance(url, revision)
            for server in [StdioServerParameters(command=binary), url]:
                asyncio.run(python_client(server, mode, revision))
            for server in [binary, url]:
                subprocess.run(["node", "typescript-client.mjs", server, mode, revision], check=True)
        subprocess.run(["node", "typescript-resume.mjs", url], check=True)
        skills(url)
    our_client(f"{binary}-client")


if __name__ == "__main__":
    main(sys.argv[1])
