"""Drives the conformance example with the official suite and the official clients."""

import asyncio
import json
import pathlib
import subprocess
import sys
import tempfile

from mcp import Client, StdioServerParameters, types
from servers import serving

# Required and unscored.
SCENARIOS = {"2025-11-25": 30 + 3, "2026-07-28": 37 + 13}


def conformance(url, revision):
    with tempfile.TemporaryDirectory() as results:
        command = ["conformance", "server", "--url", url, "--requirements", revision, "--output-dir", results]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        scenarios = [json.loads(path.read_text()) for path in pathlib.Path(results).rglob("checks.json")]
    faults = [check for checks in scenarios for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert not faults, json.dumps(faults, indent=2)
    assert run.returncode == 0 and len(scenarios) == SCENARIOS[revision], run.stdout + run.stderr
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


if __name__ == "__main__":
    main(sys.argv[1])
