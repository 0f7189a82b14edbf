"""A scripted stand-in for the Anthropic API, and a place for pods to leave marks.

    PUT  /scripts/NAME       the steps to answer with, one for each request of a conversation
    POST /NAME/v1/messages   what Claude Code calls, with ANTHROPIC_BASE_URL ending in /NAME
    POST /marks/NAME         note the body and the time
    GET  /seen/NAME          every request and mark under NAME

A step has `text`, or a `tool` and its `input`, or both; `hang` stops mid-answer, and `status` is an
HTTP error. $RESULT in a step stands for the latest tool result.
"""

import json
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCRIPTS = {}
SEEN = defaultdict(list)
USAGE = {"input_tokens": 1000, "output_tokens": 50}
HANG_SECONDS = 300


def latest_result(messages):
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    results = [b.get("content") or "" for b in blocks if b["type"] == "tool_result"]
    result = results[-1] if results else ""
    text = result if isinstance(result, str) else "".join(part.get("text", "") for part in result)
    return text.partition("<system-reminder>")[0].strip()


def next_step(name, messages):
    steps = SCRIPTS.get(name, [])
    turn = sum(message["role"] == "assistant" for message in messages)
    step = steps[turn] if turn < len(steps) else {"text": "Done."}
    result = json.dumps(latest_result(messages))[1:-1]
    return json.loads(json.dumps(step).replace("$RESULT", result))


def anthropic_events(step, model):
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


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, value, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()

    def do_GET(self):
        self.answer(SEEN[self.path.rpartition("/")[2]])

    def do_PUT(self):
        name = self.path.rpartition("/")[2]
        SCRIPTS[name], SEEN[name] = json.loads(self.body()), []
        self.answer({})

    def do_POST(self):
        arrived, parts = time.time(), self.path.partition("?")[0].split("/")
        if parts[1] == "marks":
            SEEN[parts[2]].append({"time": arrived, "mark": self.body()})
            return self.answer({})
        if parts[-1] != "messages":
            return self.answer({}, 404)
        request = json.loads(self.body())
        SEEN[parts[1]].append({"time": arrived, "key": self.headers["x-api-key"], "body": request})
        step = next_step(parts[1], request["messages"])
        if "status" in step:
            error = {"type": "api_error", "message": "scripted failure"}
            return self.answer({"type": "error", "error": error}, step["status"])
        return self.stream(anthropic_events(step, request["model"]))

    def stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(OSError):  # an interrupted agent hangs up
            for kind, data in events:
                self.wfile.write(
                    f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n".encode()
                )


class Server(ThreadingHTTPServer):
    request_queue_size = 256


if __name__ == "__main__":
    Server(("", 8080), Handler).serve_forever()
