"""A server on the official Python SDK, for our client to call."""

from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("python")


class Person(BaseModel):
    name: str


def ask_who() -> Elicit[Person]:
    return Elicit("Who are you?", Person)


@server.tool()
def greet(greeting: str, person: Annotated[Person, Resolve(ask_who)]) -> str:
    return f"{greeting}, {person.name}"


@server.resource("page://{name}")
def page(name: str) -> str:
    return f"Page {name}"


@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}"


server.run()
