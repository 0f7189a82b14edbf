"""An admission webhook that lets only so many of the operator's writes through for each Trigger.

PUT /allowances   {"code": 500, "writes": {"PREFIX": N}}, for objects named PREFIX or PREFIX-…
GET /log          {"passed": {"PREFIX": [writes]}, "stopped": [prefixes]}
"""

import json
import ssl
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOCK = threading.Lock()
RULES = {"writes": {}}
PASSED, STOPPED = defaultdict(list), set()


def review(request):
    prefix = request["name"].partition("-")[0]
    with LOCK:
        if len(PASSED[prefix]) >= RULES["writes"].get(prefix, float("inf")):
            STOPPED.add(prefix)
            return {
                "allowed": False,
                "status": {"code": RULES["code"], "message": "the gate is shut"},
            }
        resource = f"{request['resource']['resource']}/{request.get('subResource', '')}"
        PASSED[prefix].append(f"{request['operation']} {resource.rstrip('/')}")
    return {"allowed": True}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def log_message(self, *_):
        pass

    def answer(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def do_GET(self):
        with LOCK:
            self.answer({"passed": PASSED, "stopped": sorted(STOPPED)})

    def do_PUT(self):
        with LOCK:
            RULES.update(self.body())
            PASSED.clear()
            STOPPED.clear()
        self.answer({})

    def do_POST(self):
        asked = self.body()
        request = asked.pop("request")
        self.answer(asked | {"response": review(request) | {"uid": request["uid"]}})


class Server(ThreadingHTTPServer):
    request_queue_size = 256


if __name__ == "__main__":
    server, tls = Server(("", 8443), Handler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("testbed/tls.crt", "testbed/tls.key")
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()
