"""A scripted step as OpenAI's Responses API would send it. Tools keep Claude Code's names in a
script, and become the calls by which Codex would do the same."""

import json
import time
import uuid

from testbed.anthropic_wire import HANG_SECONDS, SSE, USAGE, sse

CALLS = ("function_call", "custom_tool_call")


def serves(verb):
    return verb == "responses"


def progress(request):
    items = request["input"]
    kinds = ["answer" if i.get("role") == "assistant" else i.get("type") for i in items]
    following = [*kinds[1:], None]
    turns = sum(
        k in CALLS or (k == "answer" and n not in CALLS)
        for k, n in zip(kinds, following, strict=True)
    )
    output = next((i["output"] for i in reversed(items) if "output" in i), "")
    text = output if isinstance(output, str) else "".join(part.get("text", "") for part in output)
    return turns, text.rpartition("Output:")[2].strip()


def usage_limit(resets):
    fields = {"used-percent": "100", "window-minutes": "300", "reset-at": str(resets)}
    error = {"type": "usage_limit_reached", "resets_at": resets, "plan_type": "plus"}
    return {"error": error}, 429, {f"x-codex-primary-{name}": v for name, v in fields.items()}


def _call(step, request):
    tool, arguments = step["tool"], step["input"]
    if tool == "Write":
        patch = f"*** Add File: {arguments['file_path']}\n+{arguments['content']}"
        whole = f"*** Begin Patch\n{patch}\n*** End Patch"
        return {"type": "custom_tool_call", "name": "apply_patch", "input": whole}
    if tool == "Bash" and "Run a bash command in the project directory" in json.dumps(request):
        tool = "mcp__trigger__shell"
    elif tool == "Bash":
        tool, arguments = "exec_command", {"cmd": arguments["command"], "yield_time_ms": 30_000}
    server, _, name = tool.rpartition("__")
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
    return call | ({"namespace": server} if server else {})


def _events(step, request):
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    yield "response.created", {"response": response}
    if "text" in step:
        item = {"type": "message", "role": "assistant", "id": f"msg_{uuid.uuid4().hex}"}
        yield "response.output_item.added", {"item": item | {"content": []}}
        yield "response.output_text.delta", {"item_id": item["id"], "delta": step["text"]}
        time.sleep(HANG_SECONDS if step.get("hang") else 0)
        content = [{"type": "output_text", "text": step["text"]}]
        yield "response.output_item.done", {"item": item | {"content": content}}
    if "tool" in step:
        call = _call(step, request) | {"call_id": f"call_{uuid.uuid4().hex}"}
        yield "response.output_item.done", {"item": call}
    usage = USAGE | {"total_tokens": sum(USAGE.values())}
    yield "response.completed", {"response": response | {"usage": usage}}


def stream(step, request, _):
    return (sse(*event) for event in _events(step, request)), 200, SSE
