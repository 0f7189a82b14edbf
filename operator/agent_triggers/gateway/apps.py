"""The operator's two HTTP applications: the gateway, over TLS, and the probes with the metrics."""

from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from agent_triggers.api.config import Config
from agent_triggers.api.protocol import LARGEST_CHUNK
from agent_triggers.archive.base import Archive, ArchiveError
from agent_triggers.gateway.access import Access
from agent_triggers.gateway.outbox import Outbox
from agent_triggers.gateway.run_api import RunApi
from agent_triggers.gateway.transcripts import Transcripts
from agent_triggers.gateway.uploads import Uploads
from agent_triggers.kube.api import Kube
from agent_triggers.kube.cache import Cache
from agent_triggers.kube.errors import ApiError

# Longer than any one request to the API server may take, with its retries.
STUCK_SECONDS = 90


@web.middleware
async def _ask_again(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (ApiError, ArchiveError) as error:
        return web.Response(status=503, text=str(error))


def gateway_app(config: Config, kube: Kube, cache: Cache, archive: Archive) -> web.Application:
    app = web.Application(client_max_size=LARGEST_CHUNK + 1, middlewares=[_ask_again])
    access = Access(kube, cache)
    app.add_routes(RunApi(config, kube, cache, access).routes())
    app.add_routes(Uploads(access, archive).routes())
    app.add_routes(Outbox(access, cache).routes())
    app.add_routes(Transcripts(cache, archive).routes())
    return app


def probes_app(ready: Callable[[], bool], stuck_for: Callable[[], float]) -> web.Application:
    async def liveness(_: web.Request) -> web.Response:
        stuck = stuck_for()
        status = 500 if stuck > STUCK_SECONDS else 200
        return web.Response(status=status, text=f"the scheduler last moved {stuck:.0f}s ago\n")

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(status=200 if ready() else 503)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes(
        [web.get("/healthz", liveness), web.get("/readyz", readiness), web.get("/metrics", metrics)]
    )
    return app
