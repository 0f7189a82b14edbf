"""The help desk's MCP server, for an Agent to start, and a model's calls to it."""

from testbed import services


def desk(space, **fields):
    marks = {"name": "MARKS", "value": f"{services.MODEL_URL}/marks/{space.name}"}
    command = [services.PYTHON, "-c", services.source("mcp_server.py")]
    return {"name": "desk", "command": command, "env": [marks]} | fields


def call(tool, **arguments):
    return {"tool": f"mcp__desk__{tool}", "input": arguments}
