"""Transcripts for users, who come through the API server's proxy.

The proxy does not say who is asking. So the asker quotes a key from the run's spec, which only
someone who may read that run can know.
"""

import hmac

from aiohttp import web

from agent_triggers.api.protocol import CURSOR_HEADER, KEY_HEADER
from agent_triggers.archive.base import Archive
from agent_triggers.kube.cache import Cache
from agent_triggers.policy.transcripts import transcript_folder

_PAGE_BYTES = 4 * 1024 * 1024
_PAGE_FILES = 1000


class Transcripts:
    def __init__(self, cache: Cache, archive: Archive) -> None:
        self._cache, self._archive = cache, archive

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/v1/transcripts/{namespace:[-a-z0-9]+}/{run:[-.a-z0-9]+}", self.read)]

    async def read(self, request: web.Request) -> web.Response:
        """The chunks after the one that `after` names. An empty page is the end so far."""
        run = await self._cache.runs.find(
            (request.match_info["namespace"], request.match_info["run"])
        )
        key = run.spec.transcript_key if run else None
        offered = request.headers.get(KEY_HEADER, "")
        if not (run and key and offered.isascii() and hmac.compare_digest(key, offered)):
            raise web.HTTPNotFound(text="there is no such transcript")
        folder = transcript_folder(*run.key, key)
        cursor = request.query.get("after", "")
        paths: list[str] = []
        size = 0
        for entry in await self._archive.files(folder):
            if (
                entry.path > f"{folder}/{cursor}"
                and size < _PAGE_BYTES
                and len(paths) < _PAGE_FILES
            ):
                paths.append(entry.path)
                size += entry.size
        return web.Response(
            body=await self._archive.read(paths) if paths else b"",
            content_type="application/jsonl",
            headers={CURSOR_HEADER: paths[-1].rpartition("/")[2] if paths else cursor},
        )
