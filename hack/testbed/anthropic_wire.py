"""A scripted step as Anthropic's API would send it, directly or through Vertex or Bedrock."""

import base64
import json
import struct
import time
import uuid
import zlib

USAGE = {"input_tokens": 1000, "output_tokens": 50}
HANG_SECONDS = 300
BEDROCK = "invoke-with-response-stream"
SSE = {"Content-Type": "text/event-stream"}


def serves(verb):
    return verb in ("messages", BEDROCK) or verb.endswith(":streamRawPredict")


def progress(request):
    """How many answers the conversation holds, and its latest tool result."""
    messages = request["messages"]
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    results = [b.get("content") or "" for b in blocks if b["type"] == "tool_result"]
    result = results[-1] if results else ""
    text = result if isinstance(result, str) else "".join(part.get("text", "") for part in result)
    # On resuming, Claude Code adds an answer of its own.
    ours = [
        m for m in messages if m["role"] == "assistant" and "No response requested" not in str(m)
    ]
    return len(ours), text.partition("<system-reminder>")[0].strip()


def usage_limit(resets):
    fields = {"status": "rejected", "reset": str(resets), "representative-claim": "five_hour"}
    fields |= {"5h-status": "rejected", "5h-reset": str(resets), "overage-status": "rejected"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
    return (
        {"type": "error", "error": {"type": "rate_limit_error", "message": "limit"}},
        429,
        headers,
    )


def _events(step, model):
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    opening = {"model": model, "content": [], "usage": USAGE | {"output_tokens": 1}}
    yield "message_start", {"message": message | opening}
    blocks = []
    if "text" in step:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]}))
    if "tool" in step:
        call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step["tool"]}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
        blocks.append((call | {"input": {}}, delta))
    for index, (block, delta) in enumerate(blocks):
        yield "content_block_start", {"index": index, "content_block": block}
        yield "content_block_delta", {"index": index, "delta": delta}
        for _ in range(HANG_SECONDS if step.get("hang") else 0):
            time.sleep(1)
            yield "ping", {}
        yield "content_block_stop", {"index": index}
    stop = "tool_use" if "tool" in step else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": stop}, "usage": USAGE}
    yield "message_stop", {}


def sse(kind, data):
    return f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n".encode()


def _aws_frame(kind, data):
    """One message of AWS's binary event stream."""
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in ((b":message-type", b"event"), (b":event-type", b"chunk"))
    )
    inner = base64.b64encode(json.dumps({"type": kind} | data).encode()).decode()
    payload = json.dumps({"bytes": inner}).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def stream(step, request, verb):
    events = _events(step, request.get("model", "claude-sonnet-4-5"))
    if verb == BEDROCK:
        headers = {"Content-Type": "application/vnd.amazon.eventstream"}
        return (_aws_frame(*event) for event in events), 200, headers
    return (sse(*event) for event in events), 200, SSE
