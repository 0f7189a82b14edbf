"""Report from an agent's shell. The runner passes it on to the gateway under the run's claim."""

import json
import socket

from agent_triggers.api.errors import UserError
from agent_triggers.api.protocol import REPORT_SOCKET


def complete(summary: str, *, needs_attention: bool, target: str | None) -> None:
    request = {"summary": summary, "needs_attention": needs_attention, "target": target}
    with socket.socket(socket.AF_UNIX) as runner:
        try:
            runner.connect(REPORT_SOCKET)
        except OSError:
            raise UserError("complete works only inside a run, which reports for itself") from None
        runner.sendall(json.dumps(request).encode())
        runner.shutdown(socket.SHUT_WR)
        answer = runner.makefile(encoding="utf-8").read()
    if answer != "ok":
        raise UserError(answer or "the run ended before it took the report")
