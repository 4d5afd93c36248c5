"""Drives the tickets example with the official clients, behind a real OAuth issuer."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from servers import free_port, listening

INTROSPECTING = {"MCP_CAPS_OAUTH_CLIENT_ID": "tickets", "MCP_CAPS_OAUTH_CLIENT_SECRET": "a secret: +/%"}


@contextlib.contextmanager
def deployed(binary, tokens):
    """The URLs of a new server and of its issuer."""
    ports = free_port(), free_port()
    issuer = f"http://127.0.0.1:{ports[1]}/tenant"
    env = {**os.environ, "TICKETS_DB": ":memory:", **(INTROSPECTING if tokens == "opaque" else {})}
    with contextlib.ExitStack() as running:
        running.callback(listening(["node", "issuer.mjs", str(ports[1]), tokens], ports[1]).kill)
        running.callback(listening([binary, "--http", str(ports[0]), "--oauth-issuer", issuer], ports[0], env).kill)
        yield f"http://127.0.0.1:{ports[0]}/mcp", issuer


async def in_python(server, issuer, mode, revision):
    asked_for, browsing = [], []

    async def note_scopes(request):
        if "code_challenge" in request.url.params:
            asked_for.append(set(request.url.params["scope"].split()) - {"offline_access"})

    async def open_url(url):
        browsing.append(asyncio.create_task(browser.get(url, follow_redirects=True)))

    auth = BrowserAuth("interop", open_url=open_url)
    async with (
        httpx2.AsyncClient(event_hooks={"request": [note_scopes]}) as browser,
        httpx2.AsyncClient(auth=auth) as http,
        Client(streamable_http_client(server, http_client=http), mode=mode) as client,
    ):
        assert client.protocol_version == revision
        assert (await client.call_tool("search", {})).content[0].text == "[]"
        await browser.post(httpx2.URL(issuer).join("/rotate"))
        assert not (await client.call_tool("open", {"title": "First"})).is_error
        assert json.loads((await client.call_tool("search", {})).content[0].text)[0]["title"] == "First"
        await asyncio.gather(*browsing)
    assert asked_for == [{"tickets:read"}, {"tickets:read", "tickets:write"}], asked_for


CLIENTS = {
    "Python": lambda *arguments: asyncio.run(asyncio.wait_for(in_python(*arguments), 60)),
    "TypeScript": lambda *arguments: subprocess.run(["node", "typescript-oauth.mjs", *arguments], check=True, timeout=60),
}

if __name__ == "__main__":
    for language, run in CLIENTS.items():
        for revision, mode, tokens in [("2025-11-25", "legacy", "jwt"), ("2026-07-28", "auto", "jwt"), ("2026-07-28", "auto", "opaque")]:
            with deployed(sys.argv[1], tokens) as urls:
                run(*urls, mode, revision)
            print(f"{language} client {revision}, {tokens} tokens: logged in and stepped up")
