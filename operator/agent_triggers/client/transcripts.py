"""Read a run's transcript from the gateway, by way of the API server's proxy."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlencode

from agent_triggers.api import kinds
from agent_triggers.api.errors import UserError
from agent_triggers.api.kinds import Json
from agent_triggers.api.names import PRODUCT
from agent_triggers.api.protocol import CURSOR_HEADER, KEY_HEADER
from agent_triggers.client.connection import Connection
from agent_triggers.client.runs import finished
from agent_triggers.kube.errors import ApiError

NAMESPACE_VARIABLE = "AGENT_TRIGGERS_NAMESPACE"
_POLL_SECONDS = 0.5
_OUTAGE_SECONDS = 60


def entries(cluster: Connection, run: Json, *, follow: bool) -> Iterator[Json]:
    name, cursor, last_answer = run["metadata"]["name"], "", time.monotonic()
    while True:
        try:
            page, cursor = _page(cluster, run, cursor)
            if not page and follow and not finished(run):
                time.sleep(_POLL_SECONDS)
                run = cluster.get(kinds.RUN, name) or {}
            elif not page:
                return
        except ApiError as error:
            if not (follow and error.passing and time.monotonic() < last_answer + _OUTAGE_SECONDS):
                raise UserError(f"cannot read the transcript: {error}{_hint(error)}") from None
            time.sleep(_POLL_SECONDS)
            continue
        if not run:
            raise UserError(f"run {name} was deleted")
        last_answer = time.monotonic()
        for line in page.split(b"\n"):
            with suppress(ValueError):  # the agent's own container wrote it
                if isinstance(entry := json.loads(line), dict):
                    yield entry


def _page(cluster: Connection, run: Json, cursor: str) -> tuple[bytes, str]:
    key = run["spec"].get("transcriptKey")
    if not key:
        return b"", cursor
    service = kinds.SERVICE.path(os.environ.get(NAMESPACE_VARIABLE, PRODUCT))
    where = f"{cluster.namespace}/{run['metadata']['name']}?{urlencode({'after': cursor})}"
    path = f"{service}/https:{PRODUCT}:https/proxy/v1/transcripts/{where}"
    response = cluster.open("GET", path, None, False, **{KEY_HEADER: key})
    return response.data, response.headers[CURSOR_HEADER]


def _hint(error: ApiError) -> str:
    elsewhere = error.status == 403 or error.details.get("kind") in ("services", "namespaces")
    return f" (if the operator is in another namespace, set {NAMESPACE_VARIABLE})" * elsewhere
