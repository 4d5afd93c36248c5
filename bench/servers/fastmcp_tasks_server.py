#!/usr/bin/env python3
"""The benchmark's `task` tool on FastMCP, with its tasks in the same Redis."""

import os
import sys

from fastmcp import FastMCP
from fastmcp_tasks import TasksExtension

server = FastMCP("bench")
server.add_extension(TasksExtension(url=os.environ["MCP_CAPS_REDIS_URL"], concurrency=64))


@server.tool(task=True)
async def task(name: str) -> str:
    return name


host, port = sys.argv[2].split(":")
server.run("http", host=host, port=int(port), json_response=True, show_banner=False, log_level="error")
